package checkpoint_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/checkpoint"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/microfloat"
	st "github.com/half/half/safetensors"
)

// These are about FP8 that no exporter claims: when it is plain, and when its scale is somewhere else.

// The deviations of trained weights, and of the codes that a scale makes of them.
const trainedSpread, codesSpread = 0.05, 100

// fp8Of is a tensor of normally distributed E4M3 values.
func fp8Of(spread float32, name string, shape ...int) st.Tensor {
	info := st.Info{Name: name, DType: st.F8E4M3, Shape: shape}
	normal := fixture.Normal[float32](int(info.Len()), uint64(len(name)))
	codes := microfloat.E4M3FN.Make(len(normal))
	_ = microfloat.Narrow(codes, each(len(normal), func(i int) float32 { return normal[i] * spread }), half.Rounding{Saturate: true})
	return st.Tensor{Info: info, Data: codes.Data}
}

func valuesError(t *testing.T, path, name string) error {
	_, err := open(t, path, native).Float32s(name)
	return err
}

// requireNeverAtFaceValue checks that every way in refuses some codes, and that Convert keeps the bytes of those and of parts.
func requireNeverAtFaceValue(t *testing.T, path string, codes []string, parts ...string) {
	t.Helper()
	m, before := open(t, path, native), stored(t, path)
	for _, name := range codes {
		_, err := m.Float32s(name)
		require.Error(t, err, "%s in %v", name, m.Weights())
		_, err = m.Operator(name)
		require.Error(t, err, name)
	}
	_, err := checkpoint.Compare(t.Context(), m, m, nil)
	require.Error(t, err)
	out := t.TempDir()
	_, err = checkpoint.Dequantize(t.Context(), path, out, st.BF16, checkpoint.Options{})
	require.Error(t, err)
	_, err = checkpoint.Quantize(t.Context(), path, out, checkpoint.FP8, checkpoint.Options{})
	require.Error(t, err)
	require.Empty(t, filesIn(out))

	convert(t, path, out, st.F16, checkpoint.Options{})
	after := stored(t, out)
	for _, name := range slices.Concat(codes, parts) {
		require.Equal(t, before[name], after[name], "%s in %v", name, m.Weights())
	}
}

func requirePlain(t *testing.T, path string) {
	t.Helper()
	m, all := open(t, path, native), stored(t, path)
	require.Len(t, m.Weights(), len(all))
	for _, w := range m.Weights() {
		require.Empty(t, w.Scaling, "%s: %v", w.Name, valuesError(t, path, w.Name))
	}
	out := t.TempDir()
	convert(t, path, out, st.F32, checkpoint.Options{})
	for name, cast := range stored(t, out) {
		require.Equal(t, st.F32, cast.DType, name)
	}
}

func TestOtherLibrariesFP8IsRefused(t *testing.T) {
	// The codes look like trained weights, so that only the names can tell.
	for codes, scale := range map[string]string{
		"x._weight_qdata":   "x._weight_scale", // torchao
		"x.weight._data":    "x.weight._scale", // quanto
		"x.weight":          "x.weights_scaling_factor",
		"x.proj.weight":     "x.weight_scale",
		"x.kernel":          "x.kernel_amax",
		"x.scaled_weight":   "x.scales",
		"x/dense/kernel":    "x/dense/kernel_scaling",
		"x.fc.weight":       "x.fc.quantizer._scale",
		"x.shard_a.weight":  "x.weight_scale",
		"x.k_proj.w":        "x.k_scale",
		"x.weight.values":   "x.weight.SCALE",
		"x.experts.w13":     "x.experts.w13.s",
		"x.one_layer.codes": "x.one_layer.input_scale",
	} {
		tensors := []st.Tensor{fp8Of(trainedSpread, codes, 8, 32), floats[float32](scale, dims(8, 1), 0.0009), random[half.BF16]("norm.weight", 8)}
		path := model(t, "", tensors...)
		requireNeverAtFaceValue(t, path, []string{codes}, scale)
		assert.ErrorIs(t, valuesError(t, path, codes), errors.ErrUnsupported)
		assert.ErrorContains(t, valuesError(t, path, codes), scale)
	}
}

func TestQuantosFourBitsAreCopiedTogether(t *testing.T) {
	parts := []string{"x.weight._scale", "x.weight._shift"}
	path := model(t, "", raw("x.weight._data._data", st.U8, dims(4, 32), 0x21), number(parts[0]), number(parts[1]))
	requireNeverAtFaceValue(t, path, []string{"x.weight._data._data"}, parts...)
}

func TestIntegerLayersWithoutAScaleAreRefused(t *testing.T) {
	requireNeverAtFaceValue(t, model(t, "", raw("h.0.up.weight", st.I8, dims(4, 32), 0x21)), []string{"h.0.up.weight"})
}

func TestAConfigThatIsNotUnderstoodSpeaksAgainstFP8(t *testing.T) {
	weight := fp8Of(trainedSpread, "embed_tokens.weight", 8, 32)
	for cause, settings := range map[string]string{
		`"torchao" is not known`:   `"quant_method": "torchao"`,
		`the key "embeddings_too"`: `"quant_method": "fp8", "embeddings_too": true`,
		"the config says that":     `"quant_method": "fp8", "modules_to_convert": ["embed_tokens"]`,
		"its config has a convrot": `"quant_method": "fp8", "convrot": true`,
		"has a transform_config":   `"transform_config": {"config_groups": {"a": {"apply": [{"location": "input"}]}}}`,
	} {
		path := model(t, quantisedBy(settings), weight)
		requireNeverAtFaceValue(t, path, []string{weight.Name})
		m := fixture.Must(checkpoint.OpenUnscaled(path, native))
		_, err := m.Float32s(weight.Name)
		assert.ErrorContains(t, errors.Join(err, m.Close()), cause, "the user cannot overrule a config")
	}
}

func TestAMarkerWithAnUnknownKeyIsRefused(t *testing.T) {
	layer := []st.Tensor{raw("l.weight", st.F8E4M3, dims(2, 2), 0x38), floats[float32]("l.weight_scale", nil, 2)}
	withMarker := func(keys string) []string {
		text := `{"format": "float8_e4m3fn", ` + keys + `}`
		inMetadata := t.TempDir() + "/" + fileName
		require.NoError(t, st.Save(inMetadata, layer, map[string]string{"_quantization_metadata": `{"layers": {"l": ` + text + `}}`}))
		return []string{inMetadata, model(t, "", append(layer, raw("l.comfy_quant", st.U8, dims(len(text)), []byte(text)...))...)}
	}
	for _, path := range withMarker(`"convrot": true, "full_precision_matrix_mult": true`) {
		requireRefused(t, path, `the key "convrot"`)
	}
	for _, path := range withMarker(`"convrot": false, "full_precision_matrix_mult": true`) {
		requireValues(t, open(t, path, native), "l.weight", dims(2, 2), []float32{2, 2, 2, 2})
	}
	requireRefused(t, model(t, "", layer[0], marker("float8_e4m3fn")), "its marker says that the layer is quantised")
}

func TestScalesInAnotherFileAreMissed(t *testing.T) {
	names := []string{"blocks.0.q.weight", "blocks.0.fc1.weight", "blocks.1.q.weight"}
	path := model(t, "", fp8Of(codesSpread, names[0], 32, 64), fp8Of(trainedSpread, names[1], 32, 64), fp8Of(5, names[2], 32, 64),
		random[half.BF16]("final.weight", 32, 64))
	requireNeverAtFaceValue(t, path, names)
	assert.ErrorContains(t, valuesError(t, path, names[1]), "-unscaled")

	// What the user has called plain stays so, and says so itself.
	for _, to := range []st.DType{st.F8E4M3, st.BF16} {
		out := t.TempDir()
		convert(t, path, out, to, checkpoint.Options{Unscaled: true})
		want := fixture.Must(stored(t, path)[names[0]].Vector())
		assert.Equal(t, want.Format.Decode(want.Data[7]), fixture.Must(open(t, out, native).Float32s(names[0]))[7])
	}
}

func TestZerosAndAQuietStartDoNotHideCodes(t *testing.T) {
	codes := fp8Of(codesSpread, "h.0.up.weight", 64, 256)
	for i := range codes.Data {
		if i < 3000 || i%4 != 0 {
			codes.Data[i] = 0
		}
	}
	requireNeverAtFaceValue(t, model(t, "", codes), []string{codes.Name})
}

func TestPlainCastsOpen(t *testing.T) {
	t5 := []st.Tensor{
		fp8Of(20, "shared.weight", 64, 32), floats[float32]("logit_scale", nil, 4),
		fp8Of(10, "encoder.block.0.attn.relative_attention_bias.weight", 32, 8),
		fp8Of(0.4, "encoder.block.0.attn.q.weight", 32, 32), fp8Of(0.6, "encoder.block.0.attn.v.weight", 32, 32),
		random[half.BF16]("encoder.block.0.attn.layer_norm.weight", 32),
	}
	requirePlain(t, model(t, "", t5...))
	requirePlain(t, model(t, "", fp8Of(12, "embeddings", 64, 32)))
	for _, learned := range []string{"a.dora_scale", "scale_shift_table", "a.layer_scale_1", "a.layer_scalar", "a.q.norm.scale", "a.alpha"} {
		weight := fp8Of(trainedSpread, "a.q.weight", 64, 8)
		requirePlain(t, model(t, "", weight, random[half.BF16](learned, 64, 1)))
		requirePlain(t, model(t, "", weight, fp8Of(1, learned, 64, 1)))
	}
	// In a cast of everything, a parameter of any name is FP8 itself.
	requirePlain(t, model(t, "", fp8Of(trainedSpread, "a.weight", 8, 4), fp8Of(1, "a.scale", 4), fp8Of(1, "a.out_scale", 8)))
	requirePlain(t, model(t, "", fp8Of(20, "head.base", 4), fp8Of(1, "head.scale", 1)))
}

func TestTheShardsOfATableShareItsScale(t *testing.T) {
	const table = "h.1.ple.ngram_embedding."
	tensors := []st.Tensor{floats[half.BF16](table+"weight_scale", dims(1), 0.25)}
	for i := range 11 {
		tensors = append(tensors, raw(fmt.Sprintf("%sshard_%d.weight", table, i), st.F8E4M3, dims(2, 2), 0x38+8*byte(i%3)))
	}
	config := quantisedBy(`"quant_method": "fp8", "modules_to_convert": ["ple.ngram_embedding"]`)
	in, out := model(t, config, tensors...), t.TempDir()
	m := open(t, in, native)
	require.Len(t, m.Weights(), 11)
	for i := range 11 {
		requireValues(t, m, tensors[1+i].Name, dims(2, 2), slices.Repeat([]float32{float32(int(1)<<(i%3)) / 4}, 4))
	}
	convert(t, in, out, st.F16, checkpoint.Options{})
	assert.Equal(t, stored(t, in), stored(t, out))
	assert.ErrorContains(t, valuesError(t, model(t, config, tensors[1:]...), tensors[1].Name), "is missing")
}

// An inventor makes up the names and shapes of a model that nobody has published.
type inventor struct{ *rand.Rand }

func (r inventor) oneOf(choices ...string) string { return choices[r.IntN(len(choices))] }

// word is a name that means nothing, or one that misleads.
func (r inventor) word() string {
	if r.IntN(3) == 0 {
		return r.oneOf("s", "alpha", "gain", "dq", "layer_scale", "multiplier", "step", "weight_sf", "inv", "w_exponent", "quant_weight")
	}
	letters := make([]byte, 3+r.IntN(6))
	for i := range letters {
		letters[i] = "cdfghjkmnpqtvxy"[r.IntN(15)]
	}
	return string(letters)
}

func TestScaledCodesAreNeverTakenAtFaceValueWhateverTheNames(t *testing.T) {
	for seed := range uint64(60) {
		r := inventor{rand.New(rand.NewPCG(seed, 26))}
		block := r.oneOf("model.layers.%d.", "blocks_%d_", "%d.", "net/layer_%d/", "h.%d.attn.")
		leaf, scaleLeaf := r.oneOf("weight", "weight", r.word(), "weight."+r.word()), r.word()+"z"
		place := r.oneOf("LAYER.SCALE", "CODES.SCALE", "CODES_SCALE", "BLOCKSCALE", "LAYER.sub.SCALE", "SCALE.CODES", "LAYER", "")
		rows, cols := 8*(1+r.IntN(4)), 32*(1+r.IntN(3))
		shape := [][]int{nil, {1}, {rows}, {rows, 1}, {1, cols}, {rows, cols / 32}, {rows * cols / 16}}[r.IntN(7)]
		var codes, scales []string
		tensors := []st.Tensor{random[half.BF16]("head.weight", rows, cols), fp8Of(trainedSpread, "embed.weight", rows, cols)}
		for i := range 1 + r.IntN(5) {
			prefix := fmt.Sprintf(block, i)
			layer := prefix + r.word() + "y"
			codes = append(codes, layer+"."+leaf)
			tensors = append(tensors, fp8Of([]float32{codesSpread, 20, 4}[r.IntN(3)], codes[i], rows, cols))
			if place != "" { // Otherwise the scales are in another file.
				scales = append(scales, strings.NewReplacer("LAYER", layer, "CODES", codes[i], "BLOCK", prefix, "SCALE", scaleLeaf).Replace(place))
				tensors = append(tensors, floats[float32](scales[i], shape, 0.0009))
			}
		}
		requireNeverAtFaceValue(t, model(t, r.oneOf("", `{"model_type": "new"}`), tensors...), codes, scales...)
	}
}

func TestACastToFP8IsReadBackWhateverTheNames(t *testing.T) {
	for seed := range uint64(40) {
		r := inventor{rand.New(rand.NewPCG(seed, 27))}
		spread := []float32{0.05, 1, 30}[r.IntN(3)]
		var tensors []st.Tensor
		for i := range 1 + r.IntN(4) {
			module := fmt.Sprintf("h.%d.%s.", i, r.word())
			weight := fixture.As[float32](fixture.Normal[half.BF16](8*32, seed))
			tensors = append(tensors, floats[float32](module+"weight", dims(8, 32), each(len(weight), func(j int) float32 { return weight[j] * spread })...))
			other := r.oneOf("weight_scale", "scale", "weight_scale_inv", "k_scale", "comfy_quant", "bias", r.word())
			tensors = append(tensors, floats[float32](module+other, [][]int{nil, {8}, {8, 1}}[r.IntN(3)], 0.5))
		}
		in := model(t, "", tensors...)
		out := t.TempDir() + "/" + r.oneOf(fileName, "model-00001-of-00003.safetensors")
		convert(t, in, out, st.F8E4M3, keep([]string{tensors[1].Name}[:r.IntN(2)]...))
		m, cast := open(t, out, native), stored(t, out)
		require.Len(t, m.Weights(), len(tensors), seed)
		for _, each := range tensors {
			got := fixture.Must(m.Float32s(each.Name))
			require.EqualValues(t, cast[each.Name].At(0), got[0], "%d %s", seed, each.Name)
		}
	}
}
