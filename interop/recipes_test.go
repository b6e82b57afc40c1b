package interop

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half"
)

// sample has values whose shortest text is not exact, and both ends of the range.
func sample() []half.Half {
	values := make([]half.Half, 5)
	half.Convert(values, []float32{0.1, -2.5, 1000.3, 0x1p-24, 65504})
	return values
}

// The pages leave out the checks of err.
func TestThePagesShowTestedCode(t *testing.T) {
	squeeze := func(path string) string {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		code := regexp.MustCompile(`(?m)^\s*(require|assert)\..*$`).ReplaceAllString(string(text), "")
		return strings.Join(strings.Fields(code), " ")
	}
	paths, err := filepath.Glob("*_test.go")
	require.NoError(t, err)
	var tested string
	for _, path := range paths {
		tested += squeeze(path)
	}
	recipes := regexp.MustCompile("```go (.*?) ```").FindAllStringSubmatch(squeeze("../docs/interop.md")+squeeze("../docs/migrating.md"), -1)
	require.NotEmpty(t, recipes)
	for _, recipe := range recipes {
		assert.True(t, strings.Contains(tested, recipe[1]), "no test has %s", recipe[1])
	}
}
