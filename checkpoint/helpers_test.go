package checkpoint_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/checkpoint"
	"github.com/half/half/internal/testkit/fixture"
	st "github.com/half/half/safetensors"
)

const (
	fileName  = "model.safetensors"
	indexName = fileName + ".index.json"
)

var native = st.Options{Policy: st.KeepNative}

// raw is a tensor whose bytes repeat a pattern.
func raw(name string, dtype st.DType, shape []int, pattern ...byte) st.Tensor {
	t := st.Tensor{Info: st.Info{Name: name, DType: dtype, Shape: shape}}
	t.Data = slices.Repeat(pattern, int(t.Size())/len(pattern)+1)[:t.Size()]
	return t
}

// floats is a tensor whose values repeat a pattern.
func floats[T half.Float](name string, shape []int, pattern ...float32) st.Tensor {
	n := int(st.Info{Shape: shape}.Len())
	return fixture.Must(st.NewTensor(name, shape, fixture.As[T](slices.Repeat(pattern, n/len(pattern)+1)[:n])))
}

func dims(shape ...int) []int { return shape }

func random[T half.Float](name string, shape ...int) st.Tensor {
	return floats[T](name, shape, fixture.Normal[float32](int(st.Info{Shape: shape}.Len()), uint64(len(name)))...)
}

func write(t testing.TB, path, text string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o666))
}

func read(path string) string { return string(fixture.Must(os.ReadFile(path))) }

// model makes a folder of one file, with a config unless that is empty.
func model(t testing.TB, config string, tensors ...st.Tensor) string {
	dir := t.TempDir()
	require.NoError(t, st.Save(dir+"/"+fileName, tensors, nil))
	if config != "" {
		write(t, dir+"/config.json", config)
	}
	return dir
}

// sharded makes a folder with each tensor in a shard named after it.
func sharded(t testing.TB, tensors ...st.Tensor) string {
	dir, shardOf := t.TempDir(), map[string]string{}
	for _, each := range tensors {
		shardOf[each.Name] = each.Name + ".safetensors"
		require.NoError(t, st.Save(dir+"/"+shardOf[each.Name], []st.Tensor{each}, nil))
	}
	write(t, dir+"/"+indexName, `{"weight_map":`+string(fixture.Must(json.Marshal(shardOf)))+"}")
	return dir
}

func open(t testing.TB, path string, o st.Options) *checkpoint.Model {
	t.Helper()
	m, err := checkpoint.Open(path, o)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, m.Close()) })
	return m
}

func stored(t testing.TB, path string) map[string]st.Tensor {
	file, all := fixture.Must(st.Open(path, native)), map[string]st.Tensor{}
	for _, info := range file.Infos() {
		all[info.Name] = fixture.Must(file.Load(info.Name))
	}
	require.NoError(t, file.Close())
	return all
}

func filesIn(dir string) (names []string) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return nil
	})
	return names
}

func compare(t testing.TB, a, b string) []checkpoint.Difference {
	return fixture.Must(checkpoint.Compare(t.Context(), open(t, a, native), open(t, b, native), nil))
}

func requireEqualModels(t testing.TB, a, b string) {
	t.Helper()
	for _, d := range compare(t, a, b) {
		require.True(t, d.Within(0), "%+v", d)
	}
}

// requireValues checks a weight through Float32s, and through Operator to two units in the last place.
func requireValues(t *testing.T, m *checkpoint.Model, name string, shape []int, want []float32) {
	t.Helper()
	i := slices.IndexFunc(m.Weights(), func(w checkpoint.Weight) bool { return w.Name == name })
	require.GreaterOrEqual(t, i, 0, name)
	require.Equal(t, shape, m.Weights()[i].Shape, name)
	got, err := m.Float32s(name)
	require.NoError(t, err)
	require.True(t, slices.Equal(want, got), name)

	rows, cols := shape[len(shape)-2], shape[len(shape)-1]
	row := make([]float32, cols)
	for matrix := range len(want) / rows / cols {
		op, err := m.Operator(name, []int{matrix}[:len(shape)-2]...)
		require.NoError(t, err)
		for r := range rows {
			op.Row(row, r)
			for j, x := range want[(matrix*rows+r)*cols:][:cols] {
				if x != row[j] {
					require.InEpsilon(t, x, row[j], 0x1p-22, name)
				}
			}
		}
	}
}
