package checkpoint_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/checkpoint"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/internal/testkit/kerneltest"
	"github.com/half/half/linalg"
	"github.com/half/half/microfloat"
	"github.com/half/half/microfloat/mx"
	st "github.com/half/half/safetensors"
)

// fillStore appends rows of very different sizes, so that a scale from the wrong row shows.
func fillStore(t *testing.T, s *linalg.Store, rows int) {
	_, cols := s.Dims()
	for i := range rows {
		row := fixture.Normal[float32](cols, uint64(i))
		linalg.ScaleTo(row, float32(1+600*(i%3)), row)
		require.NoError(t, s.Append(row))
	}
}

func TestASavedStoreIsTheSameStore(t *testing.T) {
	// This has the name of a built-in format, and other values.
	namesake := fixture.Must(microfloat.New(microfloat.Spec{ExponentBits: 2, MantissaBits: 5, BiasOffset: 1}))
	stores := map[string]linalg.Operator{}
	for _, shape := range [][2]int{{0, 64}, {0, 101}, {3, 0}, {5, 64}, {40, 101}} {
		cols := shape[1]
		for i, s := range []*linalg.Store{
			linalg.NewStore[half.Half](cols), linalg.NewStore[half.BF16](cols), linalg.NewStore[float32](cols),
			linalg.NewScaledStore(cols, microfloat.E2M5FN), linalg.NewScaledStore(cols, microfloat.E4M3FN),
			linalg.NewScaledStore(cols, microfloat.E3M2FN), linalg.NewScaledStore(cols, namesake),
			linalg.NewBlockStore(cols, mx.MXFP4), linalg.NewBlockStore(cols, mx.NVFP4),
		} {
			fillStore(t, s, shape[0])
			stores[fmt.Sprintf("s%d_%dx%d.weight", i, shape[0], cols)] = s
		}
	}
	first, second := filepath.Join(t.TempDir(), "1.safetensors"), filepath.Join(t.TempDir(), "2.safetensors")
	require.NoError(t, checkpoint.Save(first, stores))
	requireSaved(t, first, stores)

	m, opened := open(t, first, st.Options{Policy: st.KeepNative, Mmap: true}), map[string]linalg.Operator{}
	for name := range stores {
		opened[name] = fixture.Must(m.Operator(name))
	}
	require.NoError(t, checkpoint.Save(second, opened))
	require.True(t, read(first) == read(second), "saving what was opened gives another file")
	for name, old := range stores {
		again := fixture.Must(linalg.StoreOf(opened[name]))
		fillStore(t, again, 2)
		fillStore(t, old.(*linalg.Store), 2)
		kerneltest.RequireSame(t, rowsOf(old), rowsOf(again), name)
	}
}

func TestViewsOfAStoreAreSaved(t *testing.T) {
	s := linalg.NewBlockStore(100, mx.NVFP4)
	fillStore(t, s, 9)
	views := map[string]linalg.Operator{
		"rows": s.Slice(2, 7), "turned": s.T(), "blocks": s.T().Slice(16, 50), "inside a block": s.T().Slice(6, 50).T().Slice(1, 9),
	}
	path := filepath.Join(t.TempDir(), "views.safetensors")
	require.NoError(t, checkpoint.Save(path, views))
	requireSaved(t, path, views)
}

func TestSaveWithKeepsTensorsAndMetadata(t *testing.T) {
	s := linalg.NewScaledStore(32, microfloat.E4M3FN)
	fillStore(t, s, 3)
	weights := map[string]linalg.Operator{"index": s, "layer.weight": s}
	tensors := []st.Tensor{
		fixture.Must(st.NewTensor("index.ids", dims(3), []int64{7, -1, 1 << 60})),
		fixture.Must(st.NewTensor("index:codes", dims(2), []uint8{1, 2})),
		floats[float32]("layer.weight_scale", dims(3, 1), 9),
	}
	path := filepath.Join(t.TempDir(), "index.safetensors")
	require.NoError(t, checkpoint.SaveWith(path, weights, tensors, map[string]string{"metric": "l2", "half.weights": "stale"}))

	m, saved := open(t, path, st.Options{}), stored(t, path)
	for name := range weights {
		kerneltest.RequireSame(t, rowsOf(s), rowsOf(fixture.Must(m.Operator(name))), name)
	}
	for _, want := range tensors {
		assert.Equal(t, want.Data, saved[want.Name].Data, want.Name)
	}
	file := fixture.Must(st.Open(path, st.Options{}))
	assert.Equal(t, "l2", file.Metadata()["metric"])
	require.NoError(t, file.Close())

	before := read(path)
	for _, bad := range [][]st.Tensor{{floats[float32]("index", dims(1), 1)}, {tensors[0], tensors[0]}} {
		assert.ErrorContains(t, checkpoint.SaveWith(path, weights, bad, nil), "has the same name")
	}
	assert.Error(t, checkpoint.SaveWith(path, weights, []st.Tensor{{Info: tensors[0].Info}}, nil))
	assert.Equal(t, before, read(path))
	assert.Len(t, fixture.Must(os.ReadDir(filepath.Dir(path))), 1)
}
