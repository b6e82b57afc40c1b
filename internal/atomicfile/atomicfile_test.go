package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half/internal/testkit/fixture"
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
	f := fixture.Must(Create(path, AnyFile))
	fixture.Must(f.Write([]byte("new")))
	require.NoError(t, errors.Join(f.Close(), f.Commit()))
	require.Equal(t, []string{"new beside old", "the folder beside new"}, synced)
}

func TestPermissions(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs permissions as Linux has them")
	}
	fileWith := func(mode fs.FileMode) string {
		path := t.TempDir() + "/file"
		require.NoError(t, errors.Join(os.WriteFile(path, nil, 0o600), os.Chmod(path, mode)))
		return path
	}
	like := func(mode fs.FileMode) Access {
		path := fileWith(mode)
		return AccessOf(path, fixture.Must(os.Stat(path)))
	}
	for _, c := range []struct {
		access    Access
		old, want fs.FileMode
	}{
		{AnyFile, 0o400, 0o400},
		{AnyFile, 0o777, 0o777}, // more than any umask allows
		{like(0o600), 0o666, 0o600},
		{like(0o666), 0o640, 0o640},
		{like(0o755), 0o640, 0o750},
		{like(0o644).Behind(Access{mode: 0o710}), 0o666, 0o640},
	} {
		path := fileWith(c.old)
		f := fixture.Must(Create(path, c.access))
		require.NoError(t, errors.Join(f.Close(), f.Commit()))
		assert.Equal(t, c.want, fixture.Must(os.Stat(path)).Mode().Perm())
	}
}

func TestAGroupsRightsDoNotPassToAnother(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs permissions as Linux has them")
	}
	const stranger = 54321
	path := t.TempDir() + "/file"
	f := fixture.Must(Create(path, Access{mode: 0o640, group: stranger, hasGroup: true}))
	require.NoError(t, errors.Join(f.Close(), f.Commit()))
	stat := fixture.Must(os.Stat(path))
	group, _ := groupOf(stat)
	assert.True(t, group == stranger || stat.Mode().Perm() == 0o600)
}
