package check

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestChecksumsAreTheRootModules(t *testing.T) {
	if _, err := os.Stat("../../../go.mod"); err != nil {
		t.Skip("the root module is not beside this one: run it in a clone")
	}
	want, err := os.ReadFile("../../../testdata/sweep-crc32.tsv")
	require.NoError(t, err)
	assert.Equal(t, string(want), checksums)
}
