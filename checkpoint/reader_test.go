package checkpoint_test

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/checkpoint"
	"github.com/half/half/internal/testkit/fixture"
	st "github.com/half/half/safetensors"
)

func quantisedBy(settings string) string { return `{"quantization_config": {` + settings + `}}` }

// requireRefused checks that nothing gives the values of l.weight, and that Convert keeps its bytes.
func requireRefused(t *testing.T, path, cause string) {
	t.Helper()
	_, err := open(t, path, native).Float32s("l.weight")
	require.ErrorContains(t, err, cause)
	out := t.TempDir()
	_, err = checkpoint.Dequantize(t.Context(), path, out, st.BF16, checkpoint.Options{})
	require.ErrorContains(t, err, cause)
	require.Empty(t, filesIn(out))
	convert(t, path, out, st.F16, force)
	require.Equal(t, stored(t, path), stored(t, out), cause)
}

func TestALayerIsReadOnlyIfEverythingAgrees(t *testing.T) {
	fp8, scale := raw("l.weight", st.F8E4M3, dims(256, 64), 0x38), floats[float32]("l.weight_scale", nil, 2)
	nvfp4 := []st.Tensor{
		raw("l.weight_packed", st.U8, dims(4, 16), 0x22), raw("l.weight_scale", st.F8E4M3, dims(4, 2), 0x38),
		floats[float32]("l.weight_global_scale", dims(1), 1),
	}
	withGroup := func(weights string) string {
		return quantisedBy(`"quant_method": "compressed-tensors", "config_groups": {"a": {"targets": ["Linear"], "weights": {` + weights + `}}}`)
	}
	for _, c := range []struct {
		cause, config string
		tensors       []st.Tensor
	}{
		{`quant_method "fp_quant" is not known`, quantisedBy(`"quant_method": "fp_quant"`), nvfp4},
		{`compressed-tensors does, but the config's quant_method is "mxfp4"`, quantisedBy(`"quant_method": "mxfp4"`), nvfp4},
		{"has a hadamard_group_size", quantisedBy(`"hadamard_group_size": 16`), nvfp4},
		{"rotated", quantisedBy(`"quant_method": "quark", "algo_config": [{"name": "rotation"}]`), []st.Tensor{fp8, scale}},
		{"sparse-24-bitmask", quantisedBy(`"sparsity_config": {"format": "sparse-24-bitmask"}`), []st.Tensor{fp8, scale}},
		{"other settings", withGroup(`"type": "int", "num_bits": 4`), nvfp4},
		{"other settings", withGroup(`"num_bits": 4, "group_size": 32`), nvfp4},
		{"does not fit", withGroup(`"strategy": "channel"`), []st.Tensor{fp8, floats[float32]("l.weight_scale", dims(2, 1), 2)}},
		{"its setting weight_block_size cannot be a JSON string",
			quantisedBy(`"weight_block_size": "128"`), []st.Tensor{fp8, scale}},
		{"rotated", "", append(slices.Clone(nvfp4), random[half.BF16]("l.forward_hadamard_matrix", 16, 16))},
		{`"l.smooth"`, "", append(slices.Clone(nvfp4), random[float32]("l.smooth", 32))},
		{`"l.mystery"`, "", []st.Tensor{fp8, scale, random[float32]("l.mystery", 64)}},
		{`"l.weight_scale`, "", []st.Tensor{fp8, scale, floats[float32]("l.weight_scale_inv", nil, 3)}},
		{`"l.qweight"`, "", []st.Tensor{
			raw("l.qweight", st.U8, dims(4, 16), 1), raw("l.scales", st.U8, dims(4, 2), 1),
			floats[float32]("l.weight_global_scale", dims(1), 1),
		}},
		{"a group_size of 64", `{"quantization": {"bits": 4, "group_size": 64}}`, []st.Tensor{
			raw("l.weight", st.U32, dims(4, 8), 1), raw("l.scales", st.U8, dims(4, 2), 1),
		}},
		{`the scale of "l.weight" (F8_E4M3 [256 64]) is missing`, quantisedBy(`"quant_method": "fp8"`), []st.Tensor{fp8}},
		{"is missing", withGroup(""), []st.Tensor{fp8}},
		{"is missing", "", []st.Tensor{fp8, marker("mxfp8")}},
	} {
		requireRefused(t, model(t, c.config, c.tensors...), c.cause)
	}

	lone := t.TempDir() + "/model-00001-of-00002.safetensors"
	require.NoError(t, st.Save(lone, []st.Tensor{fp8, floats[float32]("other.weight_scale_inv", dims(1, 1), 0.1)}, nil))
	requireRefused(t, lone, "one shard of several")
}

func TestFP8ThatTheConfigLeavesWideHasTheScaleOne(t *testing.T) {
	fp8 := func(layer string) st.Tensor { return raw(layer+".weight", st.F8E4M3, dims(2, 2), 0x38) }
	dir := model(t, quantisedBy(`"quant_method": "fp8", "modules_to_not_convert": ["h.0", "h.*.mine", "re:h.1.a$", "last"]`),
		fp8("h.0.a"), fp8("h.1.a"), fp8("h.1.mine"), fp8("h.1.last"), fp8("embed_tokens"),
		fp8("h.2.a"), floats[float32]("h.2.a.weight_scale_inv", nil, 2))
	report := fixture.Must(checkpoint.Dequantize(t.Context(), dir, t.TempDir(), st.BF16, checkpoint.Options{}))
	assert.Regexp(t, "scale 1: embed_tokens.weight, h.0.a.weight, h.1.a.weight, h.1.last.weight, h.1.mine.weight$",
		noticesOf(report))
}

// The release at commit cd0d13c quantised layers that have parameters of the model beside them.
func TestAModelsOwnParametersMayStandBesideWhatQuantizeWrote(t *testing.T) {
	const released = `"quant_method": "compressed-tensors", "format": "float-quantized", "quantization_status": "compressed",
		"ignore": ["lm_head"], "config_groups": {"group_0": {"targets": ["Linear"],
		"weights": {"type": "float", "symmetric": true, "num_bits": 8, "strategy": "channel"}}}`
	layer := []st.Tensor{raw("l.weight", st.F8E4M3, dims(2, 2), 0x38), floats[half.BF16]("l.weight_scale", dims(2, 1), 2)}
	for config, own := range map[string]string{quantisedBy(released): "l.weight_integer", "": "l.gain"} {
		m := open(t, model(t, config, append(layer, number(own))...), native)
		requireValues(t, m, "l.weight", dims(2, 2), []float32{2, 2, 2, 2})
		assert.Len(t, m.Weights(), 2)
	}
}

func TestModelOptsDiffusionExport(t *testing.T) {
	metadata := map[string]string{
		"quantization_config":    `{"quant_algo": "NVFP4", "quant_method": "modelopt"}`,
		"_quantization_metadata": `{"layers": {"l": {"format": "nvfp4"}}}`,
	}
	export := func(rows int, scales st.Tensor) string {
		path := t.TempDir() + "/" + fileName
		require.NoError(t, st.Save(path, []st.Tensor{raw("l.weight", st.U8, dims(rows, 32), 0x42),
			scales, floats[float32]("l.weight_scale_2", nil, 1)}, metadata))
		return path
	}
	swizzled := raw("l.weight_scale", st.F8E4M3, dims(128, 4), 0x38)
	requireRefused(t, export(128, swizzled), "does not record whether")

	// Where the shapes tell, the low nibble is first whatever the marker says.
	swizzled.Data[16] = 0x40
	inOrder := raw("l.weight_scale", st.F8E4M3, dims(2, 4), 0x38, 0x38, 0x38, 0x38, 0x40, 0x38, 0x38, 0x38)
	want := slices.Concat(slices.Repeat([]float32{1, 2}, 32), slices.Repeat([]float32{2, 4}, 8),
		slices.Repeat([]float32{1, 2}, 24))
	for _, path := range []string{export(2, swizzled), export(2, inOrder)} {
		requireValues(t, open(t, path, native), "l.weight", dims(2, 64), want)
		file := fixture.Must(st.Open(dequantized(t, path), native))
		assert.Empty(t, file.Metadata(), "it would be false of the plain model")
		require.NoError(t, file.Close())
	}
}

func TestModelOptsStackWithOneScale(t *testing.T) {
	const name = "h.0.experts.gate_up_proj"
	dir := model(t, `{"model_type": "llama4", "quantization_config": {"quant_method": "modelopt"}}`,
		raw(name, st.F8E4M3, dims(2, 1, 2), 0x38, 0x40, 0x48, 0x50),
		floats[float32](name+"_weight_scale", nil, 3), number(name+"_input_scale"))
	requireValues(t, open(t, dir, native), name, dims(2, 2, 1), []float32{3, 6, 12, 24})
	assert.Equal(t, map[string]st.Tensor{name: floats[half.BF16](name, dims(2, 1, 2), 3, 6, 12, 24)},
		stored(t, dequantized(t, dir)))
}

func TestMistralsParamsBelongToTheModel(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, st.Save(dir+"/consolidated.safetensors", []st.Tensor{
		raw("a.wq.weight", st.F8E4M3, dims(2, 2), 0x38), floats[half.BF16]("a.wq.qscale_weight", nil, 2),
		number("a.wq.qscale_act"), number("a.k_fake_quantizer.qscale_act"),
	}, nil))
	write(t, dir+"/params.json", `{"dim": 2, "quantization": {"qformat_weight": "fp8_e4m3"}}`)
	out := dequantized(t, dir)
	assert.Equal(t, `{"dim": 2}`, read(out+"/params.json"))
	assert.Equal(t, map[string]st.Tensor{"a.wq.weight": floats[half.BF16]("a.wq.weight", dims(2, 2), 2)}, stored(t, out))
}

func TestQuantosPartsAreCopiedTogether(t *testing.T) {
	for _, dtype := range []st.DType{st.U8, st.F8E4M3} {
		in, out := model(t, "", raw("l.weight._data", dtype, dims(8, 8), 1),
			number("l.weight._scale"), number("l.weight._shift")), t.TempDir()
		convert(t, in, out, st.F16, force)
		assert.Equal(t, stored(t, in), stored(t, out))
	}
}

func TestAPatternMatchesOnlyTheStartOfAName(t *testing.T) {
	config := quantisedBy(`"config_groups": {"a": {"targets": ["re:up"], "weights": {"block_structure": [3, 4]}},
		"b": {"targets": ["Linear"], "weights": {"block_structure": [2, 4]}}}`)
	var tensors []st.Tensor
	for _, layer := range []string{"up", "gate_up"} {
		tensors = append(tensors, raw(layer+".weight", st.F8E4M3, dims(4, 1), 0x38),
			floats[float32](layer+".weight_scale", dims(2, 1), 1, 2))
	}
	m := open(t, model(t, config, tensors...), native)
	requireValues(t, m, "up.weight", dims(4, 1), []float32{1, 1, 1, 2})
	requireValues(t, m, "gate_up.weight", dims(4, 1), []float32{1, 1, 2, 2})
}

func TestAnAbsurdConfigIsRefusedAtItsLimit(t *testing.T) {
	layer := []st.Tensor{raw("l.weight", st.F8E4M3, dims(4, 1), 0x38), floats[float32]("l.weight_scale", dims(2, 1), 1)}
	withTargets := func(n int, pattern string) string {
		targets := strings.Repeat(`"re:`+pattern+`",`, n) + `"x"`
		return quantisedBy(`"config_groups": {"a": {"targets": [` + targets + `], "weights": {"block_structure": [3, 4]}},
			"b": {"targets": ["Linear"], "weights": {"block_structure": [2, 4]}}}`)
	}
	var groups []string
	for i := range 100 {
		groups = append(groups, fmt.Sprintf(`"%d": {"weights": {"group_size": %[1]d}}`, i))
	}
	for cause, config := range map[string]string{
		"10000 patterns of layers, and the limit is 500": withTargets(10_000, "x"),
		"the limit is 1000":         withTargets(1, strings.Repeat("x", 1001)),
		"the limit of 20000 steps":  withTargets(30, "x{1000}"),
		"the limit of 64 different": quantisedBy(`"config_groups": {` + strings.Join(groups, ",") + "}"),
	} {
		requireRefused(t, model(t, config, layer...), cause)
	}

	dir := model(t, "{}", layer...)
	require.NoError(t, os.Truncate(dir+"/config.json", 1<<30))
	assert.ErrorContains(t, failedConvert(t.Context(), dir, t.TempDir(), force), "the limit is 16 MiB")
}

func allocatedBy(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestMemoryDoesNotGrowWithARowsWidth(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	const cols = 1 << 21
	for _, dir := range []string{
		model(t, quantisedBy(`"weight_block_size": [1, 1]`), raw("l.weight", st.F8E4M3, dims(1, cols), 0x38),
			floats[half.BF16]("l.weight_scale_inv", dims(1, cols), 1, 2, 3)),
		model(t, "", raw("l.weight", st.F8E4M3, dims(1, cols), 0x38),
			raw("l.weight_scale", st.U8, dims(128, cols/32), 127), marker("mxfp8")),
	} {
		assert.Less(t, allocatedBy(func() { dequantized(t, dir) }), uint64(3<<20))
	}
}

func TestOperatorPicksAMatrixByEveryIndex(t *testing.T) {
	m := open(t, model(t, "", floats[float32]("w", dims(2, 3, 1, 1), 0, 1, 2, 3, 4, 5)), native)
	for i := range 6 {
		assert.Equal(t, []float32{float32(i)}, rowsOf(fixture.Must(m.Operator("w", i/3, i%3))))
	}
}

func TestReorderingLeavesTheMappingAlone(t *testing.T) {
	m := open(t, model(t, "", raw("l.weight", st.U8, dims(1, 8), 0x42), raw("l.weight_scale", st.F8E4M3, dims(128, 4), 0x38),
		floats[float32]("l.weight_scale_2", nil, 1), marker("nvfp4")), st.Options{Mmap: true})
	for range 2 {
		assert.Equal(t, slices.Repeat([]float32{2, 1}, 8), rowsOf(fixture.Must(m.Operator("l.weight"))))
	}
}

func TestEachLayerIsDividedByItsOwnSecondScale(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	var tensors []st.Tensor
	want := map[string]st.Tensor{}
	for name, divisor := range map[string]float32{"a.weight": 2, "b.weight": 8} {
		tensors = append(tensors, raw(name+"_packed", st.U8, dims(1, 8), 0x22), raw(name+"_scale", st.F8E4M3, dims(1, 1), 0x38),
			floats[float32](name+"_global_scale", dims(1), divisor))
		want[name] = floats[half.BF16](name, dims(1, 16), 1/divisor)
	}
	assert.Equal(t, want, stored(t, dequantized(t, model(t, "", tensors...))))
}

func TestTransposedExpertsSaturate(t *testing.T) {
	// Each is the only scale that takes a code past float32: 6 × 2^126, and -6 × 2^127.
	for scale, want := range map[byte][]float32{253: {math.MaxFloat32, -math.MaxFloat32},
		254: {math.MaxFloat32, -math.MaxFloat32}} {
		in, out := model(t, "", raw("w_blocks", st.U8, dims(1, 1, 1, 16), 0xf7),
			raw("w_scales", st.U8, dims(1, 1, 1), scale)), t.TempDir()
		fixture.Must(checkpoint.Dequantize(t.Context(), in, out, st.F32, checkpoint.Options{}))
		assert.Equal(t, floats[float32]("w", dims(1, 32, 1), want...), stored(t, out)["w"])
	}
}

func TestOperatorBesideCloseIsAnError(t *testing.T) {
	dir := model(t, "", floats[half.BF16]("w", dims(512, 512), 1))
	for range 20 {
		m := fixture.Must(checkpoint.Open(dir, st.Options{Mmap: true}))
		started := make(chan bool, 1)
		var caller sync.WaitGroup
		caller.Go(func() {
			var err error
			for err == nil {
				_, err = m.Operator("w")
				select {
				case started <- true:
				default:
				}
			}
			assert.ErrorIs(t, err, fs.ErrClosed)
		})
		<-started
		require.NoError(t, m.Close())
		caller.Wait()
	}
}

func TestCompareCallsNothingEqualThatIsNot(t *testing.T) {
	layer := []st.Tensor{raw("l.weight", st.F8E4M3, dims(2, 2), 0x38), floats[float32]("l.weight_scale", nil, 2)}
	one := func(t st.Tensor, err error) []st.Tensor { return []st.Tensor{fixture.Must(t, err)} }
	for name, pair := range map[string][2][]st.Tensor{
		"large F64s":   {one(st.NewTensor("x", nil, []float64{1e300})), one(st.NewTensor("x", nil, []float64{2e300}))},
		"close F64s":   {one(st.NewTensor("x", nil, []float64{1 + 0x1p-40})), one(st.NewTensor("x", nil, []float32{1}))},
		"far F64s":     {one(st.NewTensor("x", nil, []float64{1e308})), one(st.NewTensor("x", nil, []float64{-1e308}))},
		"long integer": {one(st.NewTensor("x", nil, []int64{1<<60 + 1})), one(st.NewTensor("x", nil, []uint64{1 << 60}))},
		"cache":        {{floats[float32]("a.k_scale", nil, 1)}, {floats[float32]("a.k_scale", nil, 1000)}},
		"input":        {{floats[float32]("l.input_scale", nil, 1)}, {floats[float32]("l.input_scale", nil, 2)}},
	} {
		a, b := model(t, "", append(pair[0], layer...)...), model(t, "", append(pair[1], layer...)...)
		differences := compare(t, a, b)
		require.Len(t, differences, 2, name)
		assert.True(t, slices.ContainsFunc(differences, func(d checkpoint.Difference) bool { return !d.Within(0) }), name)
		for _, d := range differences {
			assert.False(t, math.IsInf(d.MaxAbsError+d.RMSError, 0), name)
		}
		requireEqualModels(t, a, a)
	}
	withCache := model(t, "", append(layer, number("a.k_scale"))...)
	requireEqualModels(t, withCache, dequantized(t, withCache))
}

func TestASourceThatIsRewrittenInPlaceFails(t *testing.T) {
	in, out := model(t, "", floats[float32]("w", dims(1<<17), 1)), t.TempDir()
	rewrite := func(_, _ int64) {
		file := fixture.Must(os.OpenFile(in+"/"+fileName, os.O_WRONLY, 0))
		_, err := file.WriteAt([]byte{1}, 1<<19)
		assert.NoError(t, errors.Join(err, file.Close()))
	}
	// Where times are whole seconds, as under qemu's s390x, only a write in a later second shows.
	age := func() {
		if written := fixture.Must(os.Stat(in + "/" + fileName)).ModTime(); written.Nanosecond() == 0 {
			require.NoError(t, os.Chtimes(in+"/"+fileName, written, written.Add(-time.Minute)))
		}
	}
	age()
	assert.ErrorContains(t, failedConvert(t.Context(), in, out, checkpoint.Options{Progress: rewrite}),
		"changed while it was read")
	assert.Empty(t, filesIn(out))
	age()
	_, err := checkpoint.Compare(t.Context(), open(t, in, native), open(t, in, native), rewrite)
	assert.ErrorContains(t, err, "changed while it was read")
}
