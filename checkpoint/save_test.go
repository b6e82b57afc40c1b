package checkpoint_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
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

const savedRows, savedCols = 136, 160

func inTilesOf(f *microfloat.Format, tileRows, tileCols int) linalg.Operator {
	wide := linalg.NewMatrix(savedRows, savedCols, fixture.Normal[float32](savedRows*savedCols, 1))
	return fixture.Must(linalg.QuantizeTiles(wide, f, tileRows, tileCols))
}

func inBlocksOf(s mx.Scheme) linalg.Operator {
	b := s.Make(savedRows * savedCols)
	mx.Quantize(b, fixture.Normal[float32](savedRows*savedCols, 2), mx.Options{})
	return linalg.NewBlocks(savedRows, savedCols, b)
}

func rowsOf(w linalg.Operator) []float32 {
	rows, cols := w.Dims()
	values := make([]float32, rows*cols)
	for i := range rows {
		w.Row(values[i*cols:][:cols], i)
	}
	return values
}

func requireSaved(t *testing.T, path string, want map[string]linalg.Operator) {
	t.Helper()
	m := open(t, path, st.Options{Policy: st.KeepNative, Mmap: true})
	require.Len(t, m.Weights(), len(want))
	for _, w := range m.Weights() {
		rows, cols := want[w.Name].Dims()
		require.Equal(t, dims(rows, cols), w.Shape, w.Name)
		kerneltest.RequireSame(t, rowsOf(want[w.Name]), fixture.Must(m.Float32s(w.Name)), w.Name)
		kerneltest.RequireSame(t, rowsOf(want[w.Name]), rowsOf(fixture.Must(m.Operator(w.Name))), w.Name)
	}
}

func TestSaveGivesBackEveryKindAndView(t *testing.T) {
	mine := fixture.Must(microfloat.New(microfloat.Spec{Name: "mine", ExponentBits: 2, MantissaBits: 2}))
	wholes := []linalg.Operator{
		linalg.Matrix[half.BF16]{Rows: savedRows, Cols: savedCols, Stride: 170,
			Data: fixture.Normal[half.BF16](savedRows*170, 3)},
		inTilesOf(microfloat.E4M3FN, 128, 128), inTilesOf(microfloat.E5M2, 1, savedCols), inTilesOf(microfloat.E4M3FN, 999, 999),
		inTilesOf(microfloat.E2M1FN, 6, 7), inTilesOf(mine, 4, 48),
		inBlocksOf(mx.MXFP8E4M3), inBlocksOf(mx.MXFP6E3M2), inBlocksOf(mx.MXFP4), inBlocksOf(mx.NVFP4),
	}
	weights := map[string]linalg.Operator{}
	for i, w := range wholes {
		for j, view := range []linalg.Operator{
			w, w.T(), w.Slice(3, 135), w.Slice(100, 135), w.T().Slice(32, 96),
			w.T().Slice(5, 141).T().Slice(9, 20), w.Slice(7, 7),
		} {
			weights[fmt.Sprint(i, ".", j, ".weight")] = view
		}
	}
	// A config beside the file is another model's.
	dir := model(t, `{"quantization_config": {"quant_method": "gptq"}}`)
	require.NoError(t, checkpoint.Save(dir+"/store", weights))
	requireSaved(t, dir+"/store", weights)

	alone, cast := t.TempDir()+"/store", t.TempDir()
	require.NoError(t, checkpoint.Save(alone, weights))
	convert(t, alone, cast, st.F32, force)
	requireSaved(t, cast+"/store", weights)
	plain := t.TempDir()
	fixture.Must(checkpoint.Dequantize(t.Context(), alone, plain, st.F32, checkpoint.Options{}))
	requireSaved(t, plain+"/store", weights)
}

func TestSaveTakesAnyName(t *testing.T) {
	plain, packed := linalg.NewMatrix(1, 1, []float32{3}), inTilesOf(microfloat.E4M3FN, 1, savedCols)
	weights := map[string]linalg.Operator{
		"": packed, "__metadata__": plain, "weight": packed, "a.weight": packed, "a.weight_scale": plain,
		"b": packed, "b:codes": plain, "b:scales": packed, "c.k_scale": plain,
		"scaled_fp8": plain, "d_blocks": inBlocksOf(mx.MXFP4),
	}
	path := t.TempDir() + "/store"
	require.NoError(t, checkpoint.Save(path, weights))
	requireSaved(t, path, weights)
}

func TestSaveWritesConventionsThatOthersKnow(t *testing.T) {
	weights := map[string]linalg.Operator{
		"tiles.weight": inTilesOf(microfloat.E4M3FN, 128, 128), "rows.weight": inTilesOf(microfloat.E4M3FN, 1, savedCols),
		"whole.weight": inTilesOf(microfloat.E5M2, 999, 999), "mxfp8.weight": inBlocksOf(mx.MXFP8E4M3),
		"mxfp4.weight": inBlocksOf(mx.MXFP4), "nvfp4.weight": inBlocksOf(mx.NVFP4).Slice(1, 9),
		"plain": linalg.NewMatrix(2, 3, fixture.Normal[half.Half](6, 1)).T(),
	}
	path := t.TempDir() + "/store"
	require.NoError(t, checkpoint.Save(path, weights))
	withoutMetadata := model(t, "", slices.Collect(maps.Values(stored(t, path)))...)
	requireSaved(t, withoutMetadata, weights)
	assert.Equal(t, st.F16, stored(t, path)["plain"].DType)
}

type embedding struct{ linalg.Operator }

func TestSaveRefusesWhatItCannotStoreExactly(t *testing.T) {
	dir := t.TempDir()
	for cause, w := range map[string]linalg.Operator{
		"a row of 3 codes in E2M1FN is not whole bytes": inBlocksOf(mx.MXFP4).T().Slice(0, 3),
		"checkpoint_test.embedding is not":              embedding{inBlocksOf(mx.MXFP4)},
		"<nil> is not":                                  nil,
	} {
		assert.ErrorContains(t, checkpoint.Save(dir+"/store", map[string]linalg.Operator{"w": w}), cause)
	}
	assert.Empty(t, filesIn(dir))
}

func TestABrokenManifestIsRefused(t *testing.T) {
	const format = `"tensor":"c","format":{"ExponentBits":2,"MantissaBits":1,"Specials":3},`
	for entry, cause := range map[string]string{
		format + `"shape":[2,4],"scales":"gone","tile":[1,4]`:               `its scale "gone" is missing`,
		format + `"shape":[2,6],"scales":"s","tile":[1,6]`:                  "does not have the size",
		format + `"shape":[2,4],"scales":"s","tile":[1,2]`:                  "does not fit",
		format + `"shape":[2,4],"scales":"s","tile":[0,4]`:                  "no tile",
		format + `"shape":[2,4],"scales":"s","tile":[1,4],"scheme":"NVFP4"`: "is no scheme",
		`"tensor":`: "cannot be read",
	} {
		path := t.TempDir() + "/store"
		tensors := []st.Tensor{raw("c", st.U8, dims(2, 2), 1), floats[float32]("s", dims(2), 1)}
		require.NoError(t, st.Save(path, tensors, map[string]string{"half.weights": `{"c":{` + entry + `}}`}))
		_, err := open(t, path, native).Float32s("c")
		assert.ErrorContains(t, err, cause)
		assert.False(t, errors.Is(err, st.ErrNotFound))
	}
}
