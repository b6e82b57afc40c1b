package checkpoint_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/checkpoint"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/microfloat"
	"github.com/half/half/microfloat/mx"
	st "github.com/half/half/safetensors"
)

func quantized(t *testing.T, in string, to checkpoint.Scheme, o checkpoint.Options) (string, *checkpoint.Report) {
	out := t.TempDir()
	report, err := checkpoint.Quantize(t.Context(), in, out, to, o)
	require.NoError(t, err)
	return out, report
}

// inTiles is what FP8 should come to, with scales of type S.
func inTiles[S half.Float](values []float32, cols, h, w int) []float32 {
	tile, largest := func(i int) int { return i/cols/h*(cols/w) + i%cols/w }, make([]float32, len(values)/h/w)
	for i, x := range values {
		largest[tile(i)] = max(largest[tile(i)], x, -x)
	}
	scales := fixture.As[float32](fixture.As[S](each(len(largest), func(i int) float32 { return largest[i] / 448 })))
	codes := microfloat.E4M3FN.Make(len(values))
	_ = microfloat.Narrow(codes, each(len(values), func(i int) float32 { return values[i] / scales[tile(i)] }),
		half.Rounding{Saturate: true})
	return each(len(values), func(i int) float32 { return microfloat.E4M3FN.Decode(codes.Data[i]) * scales[tile(i)] })
}

func inBlocks(s mx.Scheme, values []float32, maxAbs float32) []float32 {
	b, back := s.Make(len(values)), make([]float32, len(values))
	mx.Quantize(b, values, mx.Options{Rule: mx.LeastError, MaxAbs: maxAbs})
	mx.Dequantize(back, b)
	return back
}

func TestQuantizeGivesTheLibrarysCodes(t *testing.T) {
	for _, shape := range [][]int{{256, 640}, {256, 128}, {2, 70_016}} {
		w := random[half.BF16]("l.weight", shape...)
		dir, values := model(t, "{}", w), fixture.Must(w.Float32s())
		wants := map[checkpoint.Scheme][]float32{
			checkpoint.FP8:   inTiles[half.BF16](values, shape[1], 1, shape[1]),
			checkpoint.MXFP8: inBlocks(mx.MXFP8E4M3, values, 0),
			checkpoint.MXFP4: inBlocks(mx.MXFP4, values, 0), checkpoint.NVFP4: inBlocks(mx.NVFP4, values, 0),
		}
		if shape[0]%128 == 0 {
			wants[checkpoint.FP8Block] = inTiles[float32](values, shape[1], 128, 128)
		}
		for scheme, want := range wants {
			out, report := quantized(t, dir, scheme, checkpoint.Options{Measure: true})
			// NVFP4's second scale is stored as a divisor.
			got := fixture.Must(open(t, out, native).Float32s("l.weight"))
			assert.LessOrEqual(t, half.MeasureLoss(got, want).MaxAbsError,
				map[checkpoint.Scheme]float64{checkpoint.NVFP4: 0x1p-21 * float64(half.MaxAbs(want))}[scheme], scheme, shape)
			assert.InEpsilon(t, half.MeasureLoss(want, values).RMSError, report.Changed[0].RMSError, 1e-9)
			assert.InEpsilon(t, report.Changed[0].RMSError, compare(t, dir, out)[0].RMSError, 1e-5)
			assert.Empty(t, report.Notices)
		}
	}
}

func TestQuantizeTakesLinearLayersAndMakesTheConfigTrue(t *testing.T) {
	const config = "{\n  \"torch_dtype\": \"float16\",\n  \"eps\": 1e-05\n}\n"
	wide := []string{"embed_tokens", "lm_head", "m.gate", "m.router", "m.kept", "visual.qkv"}
	tensors := []st.Tensor{
		floats[half.Half]("a.q_proj.weight", dims(2, 32), 1), floats[half.Half]("a.v_proj.weight", dims(2, 32), 8),
		floats[half.Half]("a.o_proj.weight", dims(2, 32), 0),
		floats[half.Half]("m.gate_proj.weight", dims(2, 32), 2), floats[half.Half]("m.up_proj.weight", dims(2, 32), 4),
		floats[half.Half]("m.ragged.weight", dims(2, 24), 1), floats[half.Half]("m.experts.up", dims(2, 2, 32), 1),
		floats[half.Half]("norm.weight", dims(32), 1), floats[float32]("m.A_log", dims(2), 7.01),
	}
	for _, name := range wide {
		tensors = append(tensors, floats[half.Half](name+".weight", dims(2, 32), 1))
	}
	dir := sharded(t, tensors...)
	write(t, dir+"/config.json", config)
	out, report := quantized(t, dir, checkpoint.NVFP4, checkpoint.Options{Keep: []string{"*kept*"}})
	assert.Len(t, report.Left, len(wide)+2)
	assert.Regexp(t, "stay F32.*m.A_log.*cast to BF16", strings.Join(report.Notices, " "))
	got := stored(t, out)
	for name, largest := range map[string]float32{"a.q_proj": 8, "a.v_proj": 8,
		"m.gate_proj": 4, "m.up_proj": 4, "a.o_proj": 2688} {
		assert.InEpsilon(t, 2688/largest, got[name+".weight_global_scale"].At(0), 1e-6, name)
	}
	assert.Equal(t, []st.DType{st.BF16, st.F32, st.F16},
		[]st.DType{got["norm.weight"].DType, got["m.A_log"].DType, got["m.kept.weight"].DType})

	text := read(out + "/config.json")
	assert.True(t, strings.HasPrefix(text, "{\n  \"torch_dtype\": \"bfloat16\",\n  \"eps\": 1e-05,\n  \"quantization_config\": {\n    \"quant_method\""), text)
	for _, layer := range slices.Concat(wide, []string{"m.ragged", "m.experts"}) {
		assert.Contains(t, settingsIn(t, out).Ignore, layer)
	}
	requireIgnores(t, out, true, "model.visual.blocks.0.qkv", "m.experts.0.gate_proj")
	requireIgnores(t, out, false, "a.q_proj", "m.gate_proj")

	again, report := quantized(t, out, checkpoint.FP8, checkpoint.Options{})
	assert.Contains(t, report.Notices[0], "errors add up")
	assert.Equal(t, st.Info{Name: "a.q_proj.weight_scale", DType: st.BF16, Shape: dims(2, 1)},
		stored(t, again)["a.q_proj.weight_scale"].Info)
	plain := t.TempDir()
	fixture.Must(checkpoint.Dequantize(t.Context(), again, plain, st.F16, checkpoint.Options{}))
	assert.Equal(t, config, read(plain+"/config.json"))
	assert.Equal(t, filesIn(dir), filesIn(plain))
}

func TestTinyRowsKeepTheirScaleInF16(t *testing.T) {
	dir := model(t, "", floats[half.Half]("l.weight", dims(2, 1), 0x1p-20, 0x1.4p-15))
	out, report := quantized(t, dir, checkpoint.FP8, checkpoint.Options{})
	requireEqualModels(t, dir, out)
	assert.Contains(t, report.Notices[0], "no config.json was written")
}

func TestQuantizeFailsAndWritesNothing(t *testing.T) {
	for _, scheme := range []checkpoint.Scheme{checkpoint.FP8, checkpoint.FP8Block, checkpoint.MXFP4, checkpoint.NVFP4} {
		for cause, w := range map[string]st.Tensor{
			`"l.weight": element 2 is NaN`:  floats[half.BF16]("l.weight", dims(128, 128), 1, 2, float32(math.NaN())),
			`"l.weight": element 1 is -Inf`: floats[half.BF16]("l.weight", dims(128, 128), 1, float32(math.Inf(-1))),
			"nothing to quantise (lm_head":  floats[half.BF16]("lm_head.weight", dims(128, 128), 1),
		} {
			out := t.TempDir()
			_, err := checkpoint.Quantize(t.Context(), model(t, "{}", w), out, scheme, checkpoint.Options{})
			assert.ErrorContains(t, err, cause)
			assert.Empty(t, filesIn(out))
		}
	}
}

func TestCompareOddValues(t *testing.T) {
	nan, inf := float32(math.NaN()), float32(math.Inf(1))
	long := func(x int64) st.Tensor { return fixture.Must(st.NewTensor("long", nil, []int64{x})) }
	got := compare(t,
		model(t, "", raw("bool", st.Bool, dims(2), 0, 1), floats[float32]("f", dims(5), nan, inf, inf, nan, 0),
			raw("int", st.I8, dims(2), 1, 2), long(1<<60)),
		model(t, "", raw("bool", st.Bool, dims(2), 1), floats[half.Half]("f", dims(5), nan, inf, -inf, 1, 3),
			floats[half.BF16]("int", dims(2), 1, 4), long(1<<60+1)))
	for i, want := range [][3]float64{{0, 0, 1}, {3, 3, 2}, {2, math.Sqrt2, 0}, {0, 0, 1}} {
		assert.InDeltaSlice(t, want[:], []float64{got[i].MaxAbsError, got[i].RMSError, float64(got[i].Unequal)},
			1e-12, got[i].Name)
	}
}

// NVFP4 reads each weight twice.
func TestProgressCountsTheModelOnce(t *testing.T) {
	in, last := model(t, "{}", random[half.BF16]("h.0.o_proj.weight", 4, 32), random[half.BF16]("h.0.up_proj.weight", 4, 32)), int64(0)
	_, err := checkpoint.Quantize(t.Context(), in, t.TempDir(), checkpoint.NVFP4, checkpoint.Options{Progress: func(done, total int64) {
		assert.Equal(t, int64(2*2*4*32), total)
		assert.Greater(t, done, last)
		last = done
	}})
	require.NoError(t, err)
	assert.Equal(t, int64(2*2*4*32), last)
}
