package checkpoint_test

import (
	"context"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/checkpoint"
	"github.com/half/half/internal/testkit/fixture"
	st "github.com/half/half/safetensors"
)

var force = checkpoint.Options{Force: true}

// convert returns the notices.
func convert(t *testing.T, in, out string, to st.DType, o checkpoint.Options) string {
	t.Helper()
	report, err := checkpoint.Convert(t.Context(), in, out, to, half.Rounding{}, o)
	require.NoError(t, err)
	return strings.Join(report.Notices, "\n")
}

func failedConvert(ctx context.Context, in, out string, o checkpoint.Options) error {
	_, err := checkpoint.Convert(ctx, in, out, st.F16, half.Rounding{}, o)
	return err
}

func number(name string) st.Tensor { return floats[float32](name, nil, 0.0009) }

func needLinks(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs links as Unix has them")
	}
}

func TestWhatBelongsToCodesIsNeverCast(t *testing.T) {
	fp8 := func(name string) st.Tensor { return raw(name, st.F8E4M3, dims(2), 0x38) }
	bound := []st.Tensor{
		number("bnb.weight"), number("bnb.weight.absmax"), number("bnb.weight.nested_offset"),
		raw("bnb.weight.quant_state.bitsandbytes__nf4", st.U8, dims(2), 1),
		fp8("attn.k_proj.weight"), number("attn.k_proj.weight_scale"), number("attn.k_scale"),
		number("attn.out_scale"), fp8("scaled_fp8"),
		fp8("m.down.weight"), number("m.down.quantizer._amax"),
		raw("aqlm.codes", st.I16, dims(8), 1), number("aqlm.codebooks"),
		number("ct.weight_packed"), number("ct.weight_scale"),
	}
	cast := []st.Tensor{number("aqlm.bias"), number("bnb.bias"), number("attn.norm.scale"),
		number("m.down.lora.weight"), number("top")}
	dir, out := sharded(t, slices.Concat(bound, cast)...), t.TempDir()
	assert.Contains(t, convert(t, dir, out, st.F16, force), "dequantize")
	whole := stored(t, out)
	for i, each := range slices.Concat(bound, cast) {
		// One shard alone is judged with the rest of its model.
		alone := t.TempDir() + "/alone"
		convert(t, dir+"/"+each.Name+".safetensors", alone, st.F16, force)
		for _, got := range []st.Tensor{whole[each.Name], stored(t, alone)[each.Name]} {
			assert.Equal(t, i < len(bound), got.DType != st.F16 && slices.Equal(each.Data, got.Data), each.Name)
		}
	}
}

func TestNoLossIsSilent(t *testing.T) {
	out := t.TempDir()
	mostly16 := model(t, "", floats[half.BF16]("w", dims(8), 1), floats[float32]("A_log", dims(3), 7.01))
	assert.Regexp(t, "F32 tensors.*: A_log$", convert(t, mostly16, out, st.BF16, force))

	small := model(t, "", floats[float32]("a", dims(20), 1e-5, 0, 1, 1, 1, 1, 1, 1, 1, 1),
		floats[float32]("b", dims(20), 1e-5, 1, 1, 1, 1, 1, 1, 1, 1, 1))
	assert.Regexp(t, "^a lost 2 of its 18 nonzero values to zero; quantize[^\n]*$", convert(t, small, t.TempDir(), st.F8E4M3, force))

	hashed := map[string]string{"modelspec.hash_sha256": "0x1", "title": "t"}
	require.NoError(t, st.Save(small+"/"+fileName, []st.Tensor{number("w")}, hashed))
	for to, keys := range map[st.DType]int{st.F32: 2, st.F16: 1} {
		assert.Equal(t, keys == 1, strings.Contains(convert(t, small, out, to, force), "modelspec.hash_sha256"))
		file := fixture.Must(st.Open(out, native))
		assert.Len(t, file.Metadata(), keys)
		require.NoError(t, file.Close())
	}
}

func TestAFolderStaysAModel(t *testing.T) {
	needLinks(t)
	dir := sharded(t, number("a"))
	for _, name := range []string{"tokenizer.json", "1_Pooling/config.json", "blobs/0", "pytorch_model.bin",
		"original/x.pth", "mtp.safetensors", fileName, ".git/HEAD"} {
		write(t, dir+"/"+name, name)
	}
	write(t, dir+"/config.json", `{"dtype" : "float32", "x": 1.0, "text_config": {"torch_dtype": "float32"}}`)
	require.NoError(t, os.Symlink("blobs/0", dir+"/LICENSE"))
	require.NoError(t, os.Symlink("..", dir+"/blobs/loop"))
	out := t.TempDir()
	for range 2 {
		notices := convert(t, dir, out, st.F16, force)
		for _, text := range []string{"pytorch_model.bin is left out", "x.pth is left out",
			"mtp.safetensors is left out", "transformers would load it instead"} {
			assert.Contains(t, notices, text)
		}
		assert.Equal(t, []string{"1_Pooling/config.json", "LICENSE", "a.safetensors", "blobs/0",
			"config.json", indexName, "tokenizer.json"}, filesIn(out))
	}
	assert.True(t, fixture.Must(os.Lstat(out+"/LICENSE")).Mode().IsRegular())
	assert.Equal(t, "blobs/0", read(out+"/LICENSE"))
	assert.Equal(t, `{"dtype" : "float16", "x": 1.0, "text_config": {"torch_dtype": "float16"}}`, read(out+"/config.json"))

	write(t, out+"/notes.txt", "mine")
	assert.Regexp(t, "(?s)config.json is left alone.*kept what.*notes.txt", convert(t, dir, out, st.F8E5M2, force))
	assert.Equal(t, []string{"mine", read(dir + "/config.json")}, []string{read(out + "/notes.txt"), read(out + "/config.json")})
}

func TestTheOldModelGoesWhole(t *testing.T) {
	out := model(t, "{}", number("old"))
	for _, in := range []string{sharded(t, number("a"), number("b")), sharded(t, number("c")), model(t, "", number("d"))} {
		write(t, in+"/config.json", "{}")
		require.ErrorIs(t, failedConvert(t.Context(), in, out, checkpoint.Options{}), fs.ErrExist)
		assert.Regexp(t, "^removed the rest of the old model[^\n]*safetensors[^\n]*config.json$", convert(t, in, out, st.F16, force))
		assert.Equal(t, filesIn(in), filesIn(out))
	}
}

func TestTheInputIsKnownByAnyPath(t *testing.T) {
	needLinks(t)
	base, top := model(t, "", number("w")), t.TempDir()
	require.NoError(t, os.Mkdir(base+"/run", 0o777))
	require.NoError(t, os.Symlink(base+"/run", top+"/latest"))
	require.NoError(t, st.Save(top+"/"+fileName, []st.Tensor{number("decoy")}, nil))
	assert.ErrorContains(t, failedConvert(t.Context(), top+"/latest/..", base, force), "part of the input")

	// The old model's shard would be removed, and it is the new one's source.
	old, in := sharded(t, number("a")), t.TempDir()
	require.NoError(t, os.Symlink(old+"/a.safetensors", in+"/"+fileName))
	assert.ErrorContains(t, failedConvert(t.Context(), in, old, force), "part of the input")
}

func TestOfTwoRunsAtOnceOneFails(t *testing.T) {
	first := model(t, "", number("first"))
	for name, second := range map[string]string{"/new": sharded(t, number("second")),
		"/new.safetensors": model(t, "", number("second"))} {
		out := t.TempDir() + name
		err := failedConvert(t.Context(), first, out, checkpoint.Options{Progress: func(_, _ int64) {
			assert.NoError(t, failedConvert(t.Context(), second, out, checkpoint.Options{}))
		}})
		require.ErrorIs(t, err, fs.ErrExist)
		assert.Contains(t, stored(t, out), "second")
	}
}

func TestAStoppedRunLeavesTheOldModel(t *testing.T) {
	in, out := sharded(t, number("a"), number("b")), model(t, "", number("old"))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	require.ErrorIs(t, failedConvert(ctx, in, out, checkpoint.Options{Force: true, Progress: func(done, total int64) {
		if done == total {
			cancel()
		}
	}}), context.Canceled)

	write(t, in+"/"+indexName, `{"metadata": [], "weight_map": {"a": "a.safetensors"}}`)
	require.ErrorContains(t, failedConvert(t.Context(), in, out,
		checkpoint.Options{Force: true, Progress: func(_, _ int64) { t.Error("work began") }}), "metadata")
	assert.Equal(t, []string{fileName}, filesIn(out))
	assert.Contains(t, stored(t, out), "old")
}

func TestAKilledRunIsUndone(t *testing.T) {
	out := model(t, "", number("new"))
	write(t, out+"/half-unfinished.txt", "\"half-old-X\"\n")
	require.NoError(t, os.CopyFS(out+"/half-old-X", os.DirFS(model(t, "", number("old")))))
	_, err := checkpoint.Open(out, native)
	require.ErrorContains(t, err, "moving everything in")
	if runtime.GOOS == "linux" {
		require.ErrorContains(t, failedConvert(t.Context(), model(t, "", floats[float32]("w", nil, 1e9)), out, force),
			"overflows")
		assert.Contains(t, stored(t, out), "old")
	}
}
