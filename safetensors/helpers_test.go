package safetensors_test

import (
	"bytes"
	"encoding/binary"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/half/half/internal/testkit/fixture"
	st "github.com/half/half/safetensors"
)

var everyOptions = []st.Options{{}, {Mmap: true}, {Policy: st.KeepNative}, {Policy: st.KeepNative, Mmap: true}}

var native = st.Options{Policy: st.KeepNative}

// raw builds a file without the package's help.
func raw(header string, data ...byte) []byte {
	return append(append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...), data...)
}

func parse(file []byte, o st.Options) (*st.File, error) {
	return st.NewFile(bytes.NewReader(file), int64(len(file)), o)
}

func tensor[T st.Scalar](name string, shape []int, values ...T) st.Tensor {
	return fixture.Must(st.NewTensor(name, shape, values))
}

func written(tensors []st.Tensor, metadata map[string]string) []byte {
	var file bytes.Buffer
	return fixture.Must(&file, st.Write(&file, tensors, metadata)).Bytes()
}

// folder makes a directory of the given files.
func folder(t *testing.T, files map[string][]byte) string {
	dir := tempDir(t)
	for name, content := range files {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
		require.NoError(t, os.WriteFile(path, content, 0o666))
	}
	return dir
}

func onDisk(t *testing.T, file []byte) string {
	return filepath.Join(folder(t, map[string][]byte{"a.safetensors": file}), "a.safetensors")
}

func open(t *testing.T, path string, o st.Options) *st.File {
	t.Helper()
	f, err := st.Open(path, o)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, f.Close()) })
	return f
}

func loadAll(f *st.File) (tensors []st.Tensor) {
	for _, info := range f.Infos() {
		tensors = append(tensors, fixture.Must(f.Load(info.Name)))
	}
	return tensors
}

func names(f *st.File) (all []string) {
	for _, info := range f.Infos() {
		all = append(all, info.Name)
	}
	return all
}

func formatError(t *testing.T, err error) *st.FormatError {
	t.Helper()
	var fault *st.FormatError
	require.ErrorAs(t, err, &fault)
	return fault
}

// tempDir is t.TempDir without os.RemoveAll, which Wine cannot do.
func tempDir(t testing.TB) string {
	dir, err := os.MkdirTemp("", "safetensors")
	require.NoError(t, err)
	t.Cleanup(func() {
		var paths []string
		require.NoError(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			paths = append(paths, path)
			return err
		}))
		for _, path := range slices.Backward(paths) {
			require.NoError(t, os.Remove(path))
		}
	})
	return dir
}
