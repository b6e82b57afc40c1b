package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half/internal/ospath"
	"github.com/half/half/internal/testkit/fixture"
)

var (
	oldFiles = map[string]string{"a": "old", "sub/b": "old", "gone": "old", "index": "old", "mine": "kept"}
	newFiles = map[string]string{"a": "new", "sub/b": "new", "added": "new", "index": "new", "mine": "kept"}
)

func findOld() ([]string, error) { return []string{"index", "a", "sub/b", "gone"}, nil }

func stagedOverOld(t *testing.T) *Set {
	s := &Set{Dir: t.TempDir()}
	require.NoError(t, os.Mkdir(s.Dir+"/sub", 0o777))
	for name, text := range oldFiles {
		require.NoError(t, os.WriteFile(s.Dir+"/"+name, []byte(text), 0o666))
	}
	for _, name := range []string{"a", "sub/b", "added", "index"} {
		stage(t, s, name)
	}
	return s
}

func stage(t *testing.T, s *Set, name string) {
	f := fixture.Must(s.Create(name, AnyFile))
	fixture.Must(f.Write([]byte("new")))
	require.NoError(t, f.Close())
}

func contents(dir string) map[string]string {
	files := map[string]string{}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, _ error) error {
		if text, err := os.ReadFile(dir + "/" + name); err == nil {
			files[name] = string(text)
		}
		return nil
	})
	return files
}

// watch calls before with "rename" or "sync" and a path. An error from it takes the call's place.
func watch(t *testing.T, before func(call, path string) error) {
	t.Cleanup(func() { rename, syncFile = os.Rename, (*os.File).Sync })
	rename = func(from, to string) error {
		if err := before("rename", to); err != nil {
			return err
		}
		return os.Rename(from, to)
	}
	syncFile = func(f *os.File) error { return before("sync", f.Name()) }
}

func TestAFailedRenameLeavesTheOldFiles(t *testing.T) {
	for failing := range 9 {
		s, renames := stagedOverOld(t), 0
		watch(t, func(call, _ string) error {
			if call == "rename" {
				if renames++; renames == failing {
					return errors.New("no")
				}
			}
			return nil
		})
		err := s.Commit(findOld)
		if s.Discard(); failing == 0 {
			require.NoError(t, err)
			assert.Equal(t, newFiles, contents(s.Dir))
		} else {
			require.EqualError(t, err, "no")
			assert.Equal(t, oldFiles, contents(s.Dir))
		}
	}
}

// A copy of the folder at each step is what a kill there would leave.
func TestAKillLeavesNoMixture(t *testing.T) {
	s := stagedOverOld(t)
	unlock, canLock := lockFolder(s.Dir, true)
	if unlock(); !canLock {
		t.Skip("needs flock")
	}
	var copies, calls []string
	watch(t, func(call, path string) error {
		copies, calls = append(copies, t.TempDir()), append(calls, call+" "+filepath.Ext(path))
		if CheckFinished(s.Dir) != nil {
			assert.Error(t, Recover(s.Dir, true), "the writer lives")
		}
		return os.CopyFS(copies[len(copies)-1], os.DirFS(s.Dir))
	})
	require.NoError(t, s.Commit(findOld))
	assert.Equal(t, "sync .txt", calls[0], "the note is on the disk before any rename")
	assert.Equal(t, "sync ", calls[len(calls)-1])
	watch(t, func(_, _ string) error { return nil })

	unfinished := 0
	for _, dir := range copies {
		want := []map[string]string{oldFiles, newFiles}
		if err := CheckFinished(dir); err != nil {
			assert.ErrorContains(t, err, "moving everything in "+filepath.Join(dir, backupPrefix))
			assert.Equal(t, err, Recover(dir, false))
			want, unfinished = want[:1], unfinished+1
		}
		for name := range contents(dir) {
			if strings.HasSuffix(name, ".tmp") {
				require.NoError(t, os.Remove(dir+"/"+name))
			}
		}
		require.NoError(t, Recover(dir, true))
		assert.Contains(t, want, contents(dir))
	}
	assert.GreaterOrEqual(t, unfinished, 8)
}

func TestTwoSetsExcludeEachOther(t *testing.T) {
	none := func() ([]string, error) { return nil, nil }
	for ownsDir, cause := range map[bool]string{false: "exists", true: "another run"} {
		dir := t.TempDir()
		first, second := &Set{Dir: dir, OwnsDir: ownsDir}, &Set{Dir: dir, OwnsDir: ownsDir}
		stage(t, first, "a")
		stage(t, second, "a")
		var inner error
		outer := first.Commit(func() ([]string, error) { inner = second.Commit(none); return nil, nil })
		assert.NotEqual(t, inner == nil, outer == nil)
		assert.ErrorContains(t, errors.Join(inner, outer), cause)
		first.Discard()
		second.Discard()
		assert.Equal(t, map[string]string{"a": "new"}, contents(dir))
	}
}

func TestALinkToADescriptorIsRefused(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux")
	}
	dir := t.TempDir()
	file := fixture.Must(os.Create(dir + "/redirected"))
	defer func() { require.NoError(t, file.Close()) }()
	require.NoError(t, os.Symlink(fmt.Sprint("/proc/self/fd/", file.Fd()), dir+"/stdout"))
	require.NoError(t, os.Symlink("stdout", dir+"/out"))
	_, err := Create(dir+"/out", AnyFile)
	assert.ErrorContains(t, err, "not a regular file")
}

func TestNewFilesAndTheirFoldersAreSynced(t *testing.T) {
	for _, names := range [][]string{{"a"}, {"sub/a", "b"}} {
		top := t.TempDir()
		s, synced := &Set{Dir: top + "/out"}, map[string]int{}
		watch(t, func(call, path string) error {
			switch {
			case call == "sync" && strings.HasSuffix(path, ".tmp"):
				synced["files"]++
			case call == "sync" && (path == top || ospath.Exists(s.Dir+"/"+names[0])):
				synced[filepath.Clean(path)]++
			}
			return nil
		})
		for _, name := range names {
			stage(t, s, name)
		}
		require.NoError(t, s.Commit(func() ([]string, error) { return nil, nil }))
		assert.Equal(t, len(names), synced["files"])
		for _, folder := range []string{top, s.Dir, filepath.Dir(s.Dir + "/" + names[0])} {
			assert.Positive(t, synced[filepath.Clean(folder)], folder)
		}
	}
}

func killedRun(t *testing.T, note string) (dir string) {
	dir = t.TempDir() + "/model"
	require.NoError(t, os.MkdirAll(dir+"/half-old-X", 0o777))
	for name, text := range map[string]string{"half-old-X/a": "old", "a": "new", "../outside": "mine", noteName: note} {
		require.NoError(t, os.WriteFile(dir+"/"+name, []byte(text), 0o666))
	}
	unlock, canLock := lockFolder(dir, true)
	unlock()
	if !canLock {
		t.Skip("needs flock")
	}
	return dir
}

func TestRecoveryStaysInsideTheFolder(t *testing.T) {
	dir := killedRun(t, "\"half-old-X\"\n\"../outside\"\n")
	require.NoError(t, Recover(dir, true))
	assert.Equal(t, map[string]string{"model/a": "old", "outside": "mine"}, contents(filepath.Dir(dir)))
}

func TestAnotherHostsRunIsNeverUndone(t *testing.T) {
	const elsewhere = hostPrefix + "another\n"
	for _, note := range []string{elsewhere + "\"half-old-X\"\n", elsewhere} {
		dir := killedRun(t, note)
		before := contents(dir)
		assert.Equal(t, CheckFinished(dir), Recover(dir, true))
		assert.Equal(t, before, contents(dir))
	}
}

func TestAFailedLastSyncSaysWhatTheFolderHolds(t *testing.T) {
	s := stagedOverOld(t)
	lone := fixture.Must(Create(t.TempDir()+"/lone", AnyFile))
	require.NoError(t, lone.Close())
	isFinished := func() bool { return contents(s.Dir)["index"] == "new" && CheckFinished(s.Dir) == nil }
	watch(t, func(call, _ string) error {
		if call == "sync" && isFinished() {
			return errors.New("input/output error")
		}
		return nil
	})
	err := s.Commit(findOld)
	require.ErrorIs(t, err, ErrUnsynced)
	assert.Regexp(t, "now holds the new model.*input/output error; the old model is in .*half-old-", err.Error())
	assert.Subset(t, contents(s.Dir), newFiles)
	assert.ErrorContains(t, lone.Commit(), "lone is now the new file")
}

func TestOneFileTakesThePlaceOfSeveral(t *testing.T) {
	s := &Set{Dir: stagedOverOld(t).Dir}
	stage(t, s, "added")
	require.NoError(t, s.Commit(findOld))
	assert.Subset(t, contents(s.Dir), map[string]string{"added": "new", "mine": "kept"})
	assert.NotContains(t, contents(s.Dir), "index")
}
