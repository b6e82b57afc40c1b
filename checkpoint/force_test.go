package checkpoint_test

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/checkpoint"
	st "github.com/half/half/safetensors"
)

// These are about what a run does to the files that are in OUT already.

// requireRefusedOver checks that a run with Force is refused, with a file's name, and changes nothing under top.
func requireRefusedOver(t *testing.T, in, out, top, name string) {
	t.Helper()
	before := contentsOf(top)
	require.ErrorContains(t, failedConvert(t.Context(), in, out, force), name)
	require.Equal(t, before, contentsOf(top))
}

func TestForceNamesAllThatItChanges(t *testing.T) {
	in := with(t, model(t, "{}", number("new")), "new", "tokenizer.json", "README.md", "sub/x")
	fresh := t.TempDir()
	convert(t, in, fresh, st.F16, force)

	mine := []string{"notes.txt", "sub/mine", "adapter_model.safetensors", "adapter_config.json"}
	out := with(t, with(t, sharded(t, number("a"), number("b")), "old", "tokenizer.json", "README.md", "sub/x", "config.json"), "", mine...)
	refusal := failedConvert(t.Context(), in, out, checkpoint.Options{})
	require.ErrorIs(t, refusal, fs.ErrExist)
	notices := convert(t, in, out, st.F16, force)
	assert.Equal(t, contentsOf(with(t, fresh, "", mine...)), contentsOf(out))
	for _, name := range []string{indexName, "a.safetensors", "b.safetensors", "tokenizer.json", "README.md", "sub/x", "config.json"} {
		assert.Contains(t, refusal.Error(), name)
		assert.Contains(t, notices, name)
	}
	assert.Regexp(t, "kept what .*notes.txt", notices)
}

func TestOneFileReplacesAShardedModel(t *testing.T) {
	in := model(t, "", number("new")) + "/" + fileName
	for _, name := range []string{"", "/" + fileName} {
		out := with(t, sharded(t, number("a"), number("b")), "", "tokenizer.json")
		require.ErrorContains(t, failedConvert(t.Context(), in, out+name, checkpoint.Options{}), "remove "+indexName+", a.safetensors, b")
		assert.Contains(t, convert(t, in, out+name, st.F16, force), indexName+", a.safetensors, b.safetensors")
		assert.Equal(t, []string{fileName, "tokenizer.json"}, filesIn(out))
		assert.Contains(t, stored(t, out), "new")
	}
}

func TestForceNeverTidies(t *testing.T) {
	in := with(t, model(t, "{}", number("new")), "new", "tokenizer.json")
	for _, name := range []string{
		"vocab.txt", "merges.txt", "chat_template.jinja", "additional_chat_templates/tools.jinja", "generation_config.json",
		"hf_quant_config.json", "model-00002-of-00002.safetensors",
	} {
		for _, out := range []string{t.TempDir(), model(t, "{}", number("old"))} {
			requireRefusedOver(t, in, with(t, out, "", name), out, name)
		}
	}
	// An index removes only safetensors files, whatever it lists.
	out := with(t, t.TempDir(), "", "notes.txt")
	write(t, out+"/"+indexName, `{"weight_map": {"a": "notes.txt"}}`)
	convert(t, in, out, st.F16, force)
	assert.Contains(t, filesIn(out), "notes.txt")
}

func TestAnotherModelsConfigIsNeverChanged(t *testing.T) {
	in := model(t, `{"new": 1}`, number("new"))
	for _, weights := range []string{"model.onnx", "onnx/model.onnx", "pytorch_model.bin", "tf_model.h5", "llama.gguf", "other.safetensors"} {
		out := with(t, t.TempDir(), "", "config.json", weights)
		requireRefusedOver(t, in, out, out, "config.json would be replaced, but it goes with "+weights)
		write(t, out+"/config.json", `{"new": 1}`)
		convert(t, in, out, st.F16, force)
	}
}

func TestAFolderThatWouldOpenAsAnotherModelIsRefused(t *testing.T) {
	in := t.TempDir()
	require.NoError(t, st.Save(in+"/new.safetensors", []st.Tensor{number("new")}, nil))
	for _, name := range []string{fileName, "other.safetensors", indexName} {
		out := with(t, t.TempDir(), "", name)
		requireRefusedOver(t, in, out, out, name+" would stay")
	}
}

func TestNothingIsWrittenThroughALink(t *testing.T) {
	needLinks(t)
	in, top := with(t, model(t, "", number("w")), "new", "docs/deep/notes", "LICENSE"), with(t, t.TempDir(), "", "elsewhere/deep/notes", "mine")
	require.NoError(t, os.Mkdir(top+"/out", 0o777))
	require.NoError(t, os.Symlink("../elsewhere", top+"/out/docs"))
	require.NoError(t, os.Symlink("../mine", top+"/out/LICENSE"))
	requireRefusedOver(t, in, top+"/out", top, "docs is a link")

	require.NoError(t, os.Remove(top+"/out/docs"))
	convert(t, in, top+"/out", st.F16, force)
	assert.Equal(t, []string{"mine", "LICENSEnew"}, []string{read(top + "/mine"), read(top + "/out/LICENSE")})

	// Nor is an old model's shard removed through one.
	require.NoError(t, os.Symlink("../elsewhere", top+"/out/shards"))
	write(t, with(t, top, "", "elsewhere/a.safetensors")+"/out/"+indexName, `{"weight_map": {"a": "shards/a.safetensors"}}`)
	requireRefusedOver(t, in, top+"/out", top, "shards is a link")
}

func TestNothingIsWrittenInsideTheInput(t *testing.T) {
	needLinks(t)
	top := t.TempDir()
	require.NoError(t, os.CopyFS(top+"/model", os.DirFS(with(t, model(t, "{}", number("w")), "", "model/config.json", "sub/x"))))
	require.NoError(t, os.Symlink("model/sub", top+"/link"))
	for _, out := range []string{"", "/model/new", "/model/new/deeper/", "/model/small.safetensors", "/link/new", "/link/../new"} {
		requireRefusedOver(t, top+"/model", top+out, top, "part of the input")
	}
	convert(t, top+"/model/"+fileName, top+"/model/small.safetensors", st.F16, force)
}

func TestAnIndexBringsItsFolder(t *testing.T) {
	in, out := with(t, sharded(t, number("a")), "new", "tokenizer.json"), with(t, model(t, "", number("old")), "old", "tokenizer.json")
	convert(t, in+"/"+indexName, out, st.F16, force)
	assert.Equal(t, filesIn(in), filesIn(out))
	assert.Equal(t, read(in+"/tokenizer.json"), read(out+"/tokenizer.json"))
}

func TestOneShardJoinsAModelOnlyIfItStillFits(t *testing.T) {
	const shard = "/h.0.up.weight.safetensors"
	in := sharded(t, random[half.BF16]("h.0.up.weight", 32, 32), number("b"))
	out := sharded(t, random[half.BF16]("h.0.up.weight", 32, 32), number("b"))
	before := contentsOf(out)
	for _, to := range []string{out, out + shard} {
		_, err := checkpoint.Quantize(t.Context(), in+shard, to, checkpoint.FP8, force)
		assert.ErrorContains(t, err, "goes with "+indexName)
	}
	assert.Equal(t, before, contentsOf(out))
	convert(t, in+shard, out, st.F16, force)

	// Without an index, the config shows it.
	numbered := t.TempDir() + "/model-00001-of-00002.safetensors"
	require.NoError(t, os.Rename(in+shard, numbered))
	_, err := checkpoint.Quantize(t.Context(), numbered, model(t, "{}", number("w")), checkpoint.FP8, force)
	assert.ErrorContains(t, err, "would load wrongly")
}

func TestTheTracesOfAKilledRunAreNamed(t *testing.T) {
	in := with(t, model(t, "", number("w")), "", "half-old-results/table.csv")
	out := with(t, t.TempDir(), "", ".half-ABC.tmp")
	assert.Contains(t, convert(t, in, out, st.F16, checkpoint.Options{}), "can be deleted: .half-ABC.tmp")
	write(t, out+"/half-unfinished.txt", "")
	assert.Contains(t, convert(t, in+"/"+fileName, out+"/lone.safetensors", st.F16, force), ".half-ABC.tmp")
	assert.Contains(t, filesIn(out), "half-old-results/table.csv")
}

// furnish puts a random choice of files, links and old models into a folder.
func furnish(t *testing.T, r *rand.Rand, dir, text string) {
	for _, name := range []string{
		"config.json", "tokenizer.json", "vocab.txt", "README.md", "docs/a", "model.onnx", "pytorch_model.bin", "optimizer.pt",
		"model-00009-of-00009.safetensors", ".half-X.tmp", "side.pt",
	} {
		if r.IntN(6) == 0 {
			write(t, dir+"/"+name, fmt.Sprintf(`{"of": %q}`, text))
		}
	}
}

func saveModel(t *testing.T, dir, stem string, shards int, tensor string) {
	require.NoError(t, os.MkdirAll(dir, 0o777))
	if shards == 0 {
		require.NoError(t, st.Save(dir+"/"+stem+".safetensors", []st.Tensor{number(tensor + "1")}, nil))
		return
	}
	var entries []string
	for i := 1; i <= shards; i++ {
		name := fmt.Sprintf("%s-%05d-of-%05d.safetensors", stem, i, shards)
		require.NoError(t, st.Save(dir+"/"+name, []st.Tensor{number(fmt.Sprint(tensor, i))}, nil))
		entries = append(entries, fmt.Sprintf(`"%s%d": %q`, tensor, i, name))
	}
	write(t, dir+"/"+stem+".safetensors.index.json", `{"weight_map": {`+strings.Join(entries, ",")+"}}")
}

func TestARunChangesNothingOrLeavesTheNewModelWhateverOutHolds(t *testing.T) {
	needLinks(t)
	stems, succeeded := []string{"model", "model", "model", "consolidated"}, 0
	const runs = 100
	for seed := range uint64(runs) {
		r, top := rand.New(rand.NewPCG(seed, 28)), t.TempDir()
		in, out := top+"/in", top+"/out"
		saveModel(t, in, stems[r.IntN(4)], 2*r.IntN(2), "new")
		furnish(t, r, in, "new")
		require.NoError(t, os.Mkdir(out, 0o777))
		for range r.IntN(3) {
			saveModel(t, out, stems[r.IntN(4)], r.IntN(4), "old")
		}
		furnish(t, r, out, "old")
		with(t, top, "", "outside/a")
		if link := []string{"docs", "README.md", "tokenizer.json"}[r.IntN(3)]; r.IntN(3) == 0 {
			target := []string{"../outside", "../outside/a", "../in", "../in/" + link}[r.IntN(4)]
			_ = os.Symlink(target, out+"/"+link) // The name may be taken.
		}

		before := contentsOf(top)
		report, err := checkpoint.Convert(t.Context(), in, out, st.F16, half.Rounding{}, checkpoint.Options{Force: r.IntN(8) > 0})
		after := contentsOf(top)
		if err != nil {
			require.Equal(t, before, after, "%d: %v", seed, err)
			continue
		}
		succeeded++
		require.ElementsMatch(t, slices.Collect(maps.Keys(stored(t, in))), slices.Collect(maps.Keys(stored(t, out))), seed)
		for name := range after {
			_, wasThere := before[name]
			require.True(t, wasThere || strings.HasPrefix(name, "out/"), "%d: %s", seed, name)
		}
		for name, text := range before {
			inOut, isInOut := strings.CutPrefix(name, "out/")
			if _, stays := after[name]; !stays || after[name] != text {
				require.True(t, isInOut, "%d: %s", seed, name)
				require.Regexp(t, `(removed|overwrote)[^\n]*[:,] `+inOut, noticesOf(report), seed)
				require.True(t, stays || strings.Contains(name, ".safetensors"), "%d: %s", seed, name)
			}
		}
		for _, name := range []string{"config.json", "tokenizer.json", "vocab.txt"} {
			require.Equal(t, before[path.Join("in", name)], after[path.Join("out", name)], "%d: %s", seed, name)
		}
	}
	assert.Greater(t, succeeded, runs/5)
	assert.Less(t, succeeded, runs*4/5)
}
