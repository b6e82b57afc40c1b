package checkpoint_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/checkpoint"
	"github.com/half/half/internal/testkit/fixture"
	st "github.com/half/half/safetensors"
)

// with adds files to a folder. Each holds its own name and the given text.
func with(t *testing.T, dir, text string, names ...string) string {
	for _, name := range names {
		write(t, dir+"/"+name, name+text)
	}
	return dir
}

func contentsOf(dir string) map[string]string {
	contents := map[string]string{}
	for _, name := range filesIn(dir) {
		contents[name], _ = os.Readlink(dir + "/" + name)
		if contents[name] == "" {
			contents[name] = read(dir + "/" + name)
		}
	}
	return contents
}

func TestNothingHiddenOrOutsideIsCopied(t *testing.T) {
	needLinks(t)
	in, out := with(t, model(t, "", number("w")), "", ".env", ".ssh/key", "sub/.secret", "sub/notes", ".gitattributes"),
		t.TempDir()
	require.NoError(t, os.Symlink("..", in+"/up"))
	require.NoError(t, os.Symlink("sub", in+"/down"))
	report := fixture.Must(checkpoint.Convert(t.Context(), in, out, st.F16, half.Rounding{}, force))
	assert.Equal(t, []string{".gitattributes", fileName, "sub/notes"}, filesIn(out))
	assert.Equal(t, 2, report.OtherFiles)
	for _, text := range []string{".env is left out, since it is hidden", ".ssh is left",
		".secret is left", "up is left out, since it is a link"} {
		assert.Contains(t, noticesOf(report), text)
	}
}

func TestAFileThatCannotBeReadFailsTheRun(t *testing.T) {
	needLinks(t)
	for _, name := range []string{"config.json", "tokenizer.json"} {
		in, out := model(t, "", number("w")), t.TempDir()
		require.NoError(t, os.Symlink("gone", in+"/"+name))
		assert.ErrorContains(t, failedConvert(t.Context(), in, out, force), name)
		assert.Empty(t, filesIn(out))
	}
	// Looking through a link to a name that is too long fails as a bad disk does, and not as a missing file.
	in := model(t, "", number("w"))
	require.NoError(t, os.Symlink(strings.Repeat("x", 300), in+"/README.md"))
	assert.ErrorContains(t, failedConvert(t.Context(), in, t.TempDir(), force), "README.md")

	if os.Geteuid() > 0 { // Permissions do not bind root.
		in = model(t, "", number("w"))
		require.NoError(t, os.Mkdir(in+"/lost+found", 0))
		assert.Contains(t, convert(t, in, t.TempDir(), st.F16, force), "lost+found is left out")
		require.NoError(t, os.Mkdir(in+"/1_Pooling", 0))
		assert.ErrorIs(t, failedConvert(t.Context(), in, t.TempDir(), force), fs.ErrPermission)
	}
}

func TestSideWeightsComeAlongAndWhatTrainingLeftDoesNot(t *testing.T) {
	needed := []string{"spk_dict.pt", "speech_tokenizer/deep/model.safetensors", "tokenizer.bin", "original/tokenizer.bin"}
	left := []string{"wandb/run/x", "optimizer.pt", "checkpoint-40/config.json", "runs/x", "train.log", "pytorch_model.bin"}
	in, out := with(t, model(t, "", number("w")), "", append(needed, left...)...), t.TempDir()
	require.NoError(t, st.Save(in+"/head.safetensors", []st.Tensor{number("head")}, nil))
	require.NoError(t, st.Save(in+"/backup.safetensors", []st.Tensor{number("w")}, nil))
	notices := convert(t, in, out, st.F16, force)
	assert.ElementsMatch(t, append(needed, fileName, "head.safetensors"), filesIn(out))
	for _, name := range append(left, "backup.safetensors") {
		top, _, _ := strings.Cut(name, "/")
		assert.Contains(t, notices, top+" is left out")
	}
	assert.Contains(t, notices, "copied with the model: original/, speech_tokenizer/, speech_tokenizer/deep/")
}

func TestNothingIsMoreOpenThanItsSource(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs permissions as Linux has them")
	}
	in := with(t, sharded(t, number("a")), "", "run.sh", "private/notes", "README")
	write(t, in+"/config.json", "{}")
	modes := map[string]fs.FileMode{
		".": 0o700, "a.safetensors": 0o600, indexName: 0o600, "config.json": 0o600, "run.sh": 0o700, "private": 0o700,
	}
	for name, mode := range modes {
		require.NoError(t, os.Chmod(in+"/"+name, mode))
	}
	modeOf := func(path string) fs.FileMode { return fixture.Must(os.Stat(path)).Mode().Perm() }
	fresh, open := t.TempDir()+"/out", with(t, t.TempDir(), "old", "a.safetensors", "run.sh")
	require.NoError(t, os.Chmod(open, 0o755))
	convert(t, in, fresh, st.F16, force)
	for name, mode := range modes {
		assert.Equal(t, mode, modeOf(fresh+"/"+name), name)
	}
	// In a folder that others can enter, the files themselves must keep them out.
	write(t, open+"/"+indexName, `{"weight_map": {"a": "a.safetensors"}}`)
	convert(t, in, open, st.F16, force)
	assert.Equal(t, []fs.FileMode{0o600, 0o600, 0o700},
		[]fs.FileMode{modeOf(open + "/README"), modeOf(open + "/a.safetensors"), modeOf(open + "/run.sh")})
}

func TestAModelUnderAnotherStemStaysWhole(t *testing.T) {
	base := with(t, sharded(t, number("a")), "", "config.json", "tokenizer.json")
	before := contentsOf(base)
	lora := with(t, t.TempDir(), "", "adapter_config.json", "tokenizer.json")
	require.NoError(t, st.Save(lora+"/adapter_model.safetensors", []st.Tensor{number("lora")}, nil))
	convert(t, lora, base, st.F16, force)
	for name, text := range before {
		assert.Equal(t, text, read(base+"/"+name))
	}

	before = contentsOf(base)
	assert.ErrorContains(t, failedConvert(t.Context(), with(t, lora, "other", "tokenizer.json"), base, force),
		"goes with "+indexName)
	assert.Equal(t, before, contentsOf(base))
}

func TestAConfigThatWouldBeFalseIsNotLeftBesideAFile(t *testing.T) {
	plain := typed(t, "llama", "h.0.o_proj")
	small, _ := quantized(t, plain, checkpoint.FP8, keep())
	for _, out := range []string{small, small + "/" + fileName} {
		assert.ErrorContains(t, failedConvert(t.Context(), plain+"/"+fileName, out, force), "would load wrongly")
	}
	for _, out := range []string{small, typed(t, "llama", "x")} {
		_, err := checkpoint.Quantize(t.Context(), plain+"/"+fileName, out, checkpoint.MXFP4, force)
		assert.ErrorContains(t, err, "would load wrongly")
	}
	fixture.Must(checkpoint.Quantize(t.Context(), plain+"/"+fileName, small, checkpoint.FP8, force))
}

func TestShardsConvertedOneByOneStayTogether(t *testing.T) {
	in, out := t.TempDir(), t.TempDir()
	names := []string{"model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"}
	for _, name := range names {
		require.NoError(t, st.Save(in+"/"+name, []st.Tensor{number(name)}, nil))
		convert(t, in+"/"+name, out, st.F16, force)
	}
	assert.Equal(t, names, filesIn(out))
}

func TestARerunAfterAKillGivesTheWholeModel(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs flock")
	}
	in, fresh := with(t, model(t, "{}", number("w")), "", "tokenizer.json", "LICENSE"), t.TempDir()
	convert(t, in, fresh, st.F16, force)
	killed := with(t, t.TempDir(), "", "tokenizer.json", "LICENSE")
	write(t, killed+"/half-unfinished.txt", "\"half-old-X\"\n\"tokenizer.json\"\n\"LICENSE\"\n\"model.safetensors\"\n")
	convert(t, in, killed, st.F16, force)
	assert.Equal(t, contentsOf(fresh), contentsOf(killed))

	// Just after the commit, the note is still there, and later it is not.
	write(t, with(t, killed, "", "half-old-Y/"+fileName)+"/half-unfinished.txt", "")
	require.ErrorIs(t, failedConvert(t.Context(), in, killed, checkpoint.Options{}), fs.ErrExist)
	assert.Equal(t, contentsOf(fresh), contentsOf(killed))
	with(t, killed, "", "half-old-Z/"+fileName)
	assert.ErrorContains(t, failedConvert(t.Context(), in, killed, checkpoint.Options{}), "half-old-Z")
	assert.Contains(t, convert(t, in, killed, st.F16, force), "can be deleted: half-old-Z")
}

func TestAPipelineIsConvertedByComponent(t *testing.T) {
	for _, dir := range []string{t.TempDir(), model(t, "", number("w"))} {
		with(t, dir, "", "model_index.json", "vae/config.json")
		assert.ErrorContains(t, failedConvert(t.Context(), dir, t.TempDir(), force), "convert each component")
	}
}

func TestTheIndexCountsEveryTensor(t *testing.T) {
	out, _ := quantized(t, sharded(t, random[half.BF16]("l.weight", 2, 32)), checkpoint.NVFP4, keep())
	var index struct {
		Metadata struct {
			TotalSize int `json:"total_size"`
		} `json:"metadata"`
	}
	require.NoError(t, json.Unmarshal([]byte(read(out+"/"+indexName)), &index))
	assert.Equal(t, 32+4+4, index.Metadata.TotalSize)
}
