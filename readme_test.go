package half_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The README's code is the body of Example, which go test runs.
func TestReadmeShowsTheExample(t *testing.T) {
	between := func(path, start, end string) []string {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		_, rest, _ := strings.Cut(string(text), start)
		body, _, found := strings.Cut(rest, end)
		require.True(t, found, path)
		return strings.Fields(body)
	}
	require.Equal(t, between("example_test.go", "func Example() {", "\n}"), between("README.md", "```go", "```"))
}
