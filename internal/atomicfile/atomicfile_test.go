package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/half/half/internal/fixture"
)

func TestAReplacementIsSyncedBeforeItsRename(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte("old"), 0o666))
	var synced []string
	defer func(usual func(*os.File) error) { syncFile = usual }(syncFile)
	syncFile = func(f *os.File) error {
		text, err := os.ReadFile(f.Name())
		if err != nil {
			text = []byte("the folder")
		}
		synced = append(synced, string(text)+" beside "+string(fixture.Must(os.ReadFile(path))))
		return nil
	}
	f := fixture.Must(Create(path))
	fixture.Must(f.Write([]byte("new")))
	require.NoError(t, errors.Join(f.Close(), f.Commit()))
	require.Equal(t, []string{"new beside old", "the folder beside new"}, synced)
}
