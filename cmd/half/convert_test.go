package main

import (
	"crypto/sha256"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/internal/pieces"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/internal/testkit/testfile"
	st "github.com/half/half/safetensors"
)

// converted runs "half convert" on a line of arguments.
func converted(t *testing.T, status int, args string, notices ...string) string {
	t.Helper()
	return finish(t, status, commandFor(strings.Fields("convert "+args)...), notices...)
}

func assertHolds(t *testing.T, path string, want ...st.Tensor) {
	t.Helper()
	file := fixture.Must(st.Open(path, st.Options{Policy: st.KeepNative}))
	defer func() { require.NoError(t, file.Close()) }()
	var got []st.Tensor
	for _, info := range file.Infos() {
		got = append(got, fixture.Must(file.Load(info.Name)))
	}
	assert.ElementsMatch(t, want, got)
}

func assertFiles(t *testing.T, folder string, want ...string) {
	t.Helper()
	var got []string
	for _, entry := range fixture.Must(os.ReadDir(folder)) {
		got = append(got, entry.Name())
	}
	assert.ElementsMatch(t, want, got)
}

func in[T half.Float](name string, values ...float64) st.Tensor {
	rounded := make([]T, len(values))
	half.Convert(rounded, values)
	return tensor(name, rounded...)
}

func TestConvertEqualsPyTorch(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out")
	for _, row := range testfile.Rows(t, "../../testdata/convert-sha256.tsv") {
		require.NoError(t, commandFor("convert", "-force", "-to", row[1], testfile.Corpus(t, row[0]), out).Run())
		assert.Equal(t, row[2], fmt.Sprintf("%x", sha256.Sum256(fixture.Must(os.ReadFile(out)))), row)
	}
}

func TestConvertCastsFloatsAndCopiesTheRest(t *testing.T) {
	rest := []st.Tensor{tensor[int64]("ids", 1, 2), tensor("mask", true), tensor[complex64]("c", 1i),
		coded("new", "Q3", 1, 2, 3), coded("e", st.F8E8M0, 9)}
	long := slices.Repeat([]float64{1, -2, 0.5}, pieces.Len)
	saved(t, append(rest, in[float64]("d", 1), in[float32]("f", long...), in[half.Half]("h", 1), in[half.BF16]("b", 1),
		coded("8", st.F8E4M3FNUZ, 0x40), in[float32]("empty"))...)
	for to, like := range map[string]func(string, ...float64) st.Tensor{
		"f32": in[float32], "f16": in[half.Half], "bf16": in[half.BF16],
		"f8_e4m3": func(name string, values ...float64) st.Tensor {
			codes := []byte{}
			for _, x := range values {
				codes = append(codes, map[float64]byte{1: 0x38, -2: 0xc0, 0.5: 0x30}[x])
			}
			return coded(name, st.F8E4M3, codes...)
		},
	} {
		assert.Regexp(t, `^[456] tensors cast to \w+, [567] copied: 768\.\d KiB to .* in .* s, .*B/s\n$`,
			converted(t, 0, "in "+to+" -to "+to))
		assertHolds(t, to, append(rest, like("d", 1), like("f", long...), like("h", 1),
			like("b", 1), like("8", 1), like("empty"))...)
		assert.Contains(t, invoke(t, 0, "inspect", to), "metadata format: pt")
	}
}

func TestConvertRoundsOnceInEachMode(t *testing.T) {
	saved(t, tensor("x", 2049, -2049, 2048.5, 2047.4999999850988))
	for mode, want := range map[string][]float64{
		"nearest-even": {2048, -2048, 2048, 2047}, "nearest-away": {2050, -2050, 2048, 2047},
		"zero": {2048, -2048, 2048, 2047}, "away": {2050, -2050, 2050, 2048},
		"down": {2048, -2050, 2048, 2047}, "ToPositiveInf": {2050, -2048, 2050, 2048},
	} {
		converted(t, 0, "-to f16 -round "+mode+" in "+mode)
		assertHolds(t, mode, in[half.Half]("x", want...))
	}
}

func TestOverflowStopsTheRun(t *testing.T) {
	for _, c := range []struct {
		flags      string
		fits, over float64
		like       func(string, ...float64) st.Tensor
	}{
		{"-to f16", 65519, 65520, in[float32]},
		{"-to f16", math.Inf(1), -65536, in[half.BF16]},
		{"-to f16 -round zero", 65535, 65536, in[float32]},
		{"-to f16 -round up", -65535, 65505, in[float32]},
		{"-to bf16", 3.39e38, math.MaxFloat32, in[float32]},
		{"-to f32", math.MaxFloat32 + 1e30, 1e39, in[float64]},
		{"-to f8_e4m3", 464, 464.25, in[half.Half]},
		{"-to f8_e4m3", math.NaN(), math.Inf(-1), in[float32]},
		{"-to f8_e5m2", 61439, 61440, in[float32]},
	} {
		saved(t, c.like("fine", c.fits), c.like("large", append(make([]float64, pieces.Len), c.fits, c.over)...))
		assert.Regexp(t, `"large": element 65537 .* -saturate`, converted(t, 1, c.flags+" in new/out"))
		assertFiles(t, ".", "in")
	}
}

func TestSaturateKeepAndReport(t *testing.T) {
	saved(t, in[float32]("a/norm.w", 1e6), in[float32]("w", 65536, 1e-9, math.NaN(), 2049), in[float32]("mask", math.Inf(-1)))
	assert.Contains(t, converted(t, 1, "-to f16 -keep norm in out"), `"norm" matches no tensor`)
	assert.Subset(t, squeezed(converted(t, 0, "-to f16 -saturate -keep *norm* in out", "w lost 1 of its 3")),
		[]string{"clamped 1 value in mask", "clamped 1 value in w"})
	assertHolds(t, "out", in[float32]("a/norm.w", 1e6), in[half.Half]("w", 65504, 0, math.NaN(), 2048),
		in[half.Half]("mask", -65504))
	// The errors are 32, 1e-9 and 1, so their RMS is √(1025/3).
	assert.Contains(t, squeezed(converted(t, 0, "-to f16 -saturate -keep *norm* -keep mas? -report -force in out",
		"w lost 1 of its 3")), "w F32 32 18.5 1 1 1")
}

func TestScaledTensorsPassThrough(t *testing.T) {
	fp8 := func(name string) st.Tensor { return coded(name, st.F8E4M3, 0x38) }
	scale := func(name string) st.Tensor { return in[float32](name, 0.1) }
	scaled := []st.Tensor{
		fp8("a.weight"), scale("a.weight_scale"), scale("a.input_scale"),
		fp8("b.weight"), scale("b.weight_scale_inv"),
		fp8("x.weight"), scale("x.scale"),
		fp8("comfy.weight"), scale("comfy.scale_weight"),
		fp8("w"), scale("w.scale"),
		tensor[uint8]("moe.up_blocks", 1), tensor[uint8]("moe.up_scales", 1),
		tensor[uint8]("nv.weight_packed", 1), fp8("nv.weight_scale"), scale("nv.weight_global_scale"),
		tensor[int32]("gptq.qweight", 1), tensor[int32]("gptq.qzeros", 1), scale("gptq.scales"),
		tensor[uint32]("mlx.weight", 1), scale("mlx.scales"), scale("mlx.biases"),
		tensor[uint8]("bnb.weight", 1), scale("bnb.weight.absmax"), scale("bnb.weight.quant_map"),
		fp8("pair.up"), scale("pair.up_scale"), tensor[uint8]("pair.gate_packed", 1), scale("pair.gate_scale"),
	}
	plain, want := []st.Tensor{fp8("lone.weight"), fp8("pair.down")}, slices.Clone(scaled)
	for _, name := range []string{"a.bias", "norm.scale", "moe.up_bias", "wide.weight", "wide.weight_scale"} {
		plain = append(plain, in[float32](name, 1))
	}
	for _, each := range plain {
		want = append(want, in[half.BF16](each.Name, 1))
	}
	saved(t, slices.Concat(scaled, plain)...)
	lines := squeezed(converted(t, 0, "-to bf16 in out", "dequantize", "the scale 1: lone.weight, pair.down"))
	assertHolds(t, "out", want...)
	assert.Len(t, lines, len(scaled)+1)
	for _, each := range scaled {
		assert.Contains(t, lines, "left untouched, as a quantised tensor or its scale: "+each.Name)
	}
}

func TestOutputIsGuarded(t *testing.T) {
	saved(t, in[float32]("w", 1, 1e6))
	require.NoError(t, os.WriteFile("out", []byte("old"), 0o666))
	assert.Contains(t, converted(t, 1, "-to bf16 in out"), "-force")
	assert.Contains(t, converted(t, 1, "-to f16 -force in out"), "overflows")
	assert.Equal(t, "old", string(fixture.Must(os.ReadFile("out"))))

	require.NoError(t, os.Link("in", "twin"))
	for _, out := range []string{"in", "./in", ".", "twin"} {
		assert.Contains(t, converted(t, 1, "-to bf16 -force in "+out), "part of the input")
	}
	assertHolds(t, "in", in[float32]("w", 1, 1e6))
	assertFiles(t, ".", "in", "out", "twin")
}

func TestShardsStayShards(t *testing.T) {
	t.Chdir(t.TempDir())
	const index = "model.safetensors.index.json"
	weight, scale := coded("q.weight", st.F8E4M3, 0x38), in[float32]("q.weight_scale", 0.1)
	require.NoError(t, os.Mkdir("model", 0o777))
	require.NoError(t, st.Save("model/1", []st.Tensor{in[float32]("a", 1), weight}, metadata))
	require.NoError(t, st.Save("model/2", []st.Tensor{in[float32]("b", 2, 512), scale, in[float32]("unlisted", 3)}, nil))
	const weightMap = `"weight_map": {"a": "1", "q.weight": "1", "b": "2", "q.weight_scale": "2"}`
	require.NoError(t, os.WriteFile("model/"+index,
		[]byte(`{"metadata": {"total_size": 17, "total_parameters": 5}, `+weightMap+"}"), 0o666))

	assert.Contains(t, converted(t, 1, "-to f8_e4m3 model out"), "overflows")
	assert.Contains(t, converted(t, 2, "-to f16 model out.safetensors"), "must be a folder")
	assert.Contains(t, converted(t, 1, "-to f16 -force model model"), "part of the input")
	assert.Contains(t, converted(t, 1, "-to f16 -force model model/other.json"), "part of the input")
	assertFiles(t, ".", "model")

	for args, entry := range map[string]string{"model out": "out/" + index,
		"model/" + index + " named/x.index.json": "named/x.index.json"} {
		converted(t, 0, "-to f16 "+args, "dequantize")
		folder := filepath.Dir(entry)
		assertFiles(t, folder, "1", "2", filepath.Base(entry))
		assertHolds(t, folder+"/1", in[half.Half]("a", 1), weight)
		assertHolds(t, folder+"/2", in[half.Half]("b", 2, 512), scale, in[half.Half]("unlisted", 3))
		assert.NotContains(t, invoke(t, 0, "inspect", folder+"/2"), "metadata")
		assert.JSONEq(t, `{"metadata": {"total_size": 11, "total_parameters": 5}, `+weightMap+"}",
			string(fixture.Must(os.ReadFile(entry))))
	}
	assert.Contains(t, converted(t, 1, "-to f16 model out"), "-force")

	require.NoError(t, os.Mkdir("single", 0o777))
	require.NoError(t, os.Link("model/1", "single/model.safetensors"))
	converted(t, 0, "-to f16 -force single out", "old model from out: model.safetensors.index.json, 1, 2")
	assertFiles(t, "out", "model.safetensors")
	converted(t, 0, "-to f16 single flat.safetensors")
	assert.Equal(t, fixture.Must(os.ReadFile("out/model.safetensors")), fixture.Must(os.ReadFile("flat.safetensors")))
}
