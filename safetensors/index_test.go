package safetensors_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	st "github.com/half/half/safetensors"
)

const indexName = "model.safetensors.index.json"

func holding(name string) []byte { return written([]st.Tensor{tensor[int8](name, nil, 1)}, nil) }

func sharded(index string) map[string][]byte {
	return map[string][]byte{
		indexName: []byte(index),
		"one": written([]st.Tensor{tensor[int8]("b", nil, 1), tensor[int8]("a", nil, -1),
			tensor[int8]("unlisted", nil, 0)}, map[string]string{"k": "1"}),
		"sub/two": written([]st.Tensor{tensor[int8]("a", nil, 2)}, map[string]string{"k": "2", "l": "2"}),
	}
}

const goodIndex = "\ufeff{\r\n" + `"metadata": {"total_size": 2}, "weight_map": {"b": "./one", "a": "sub/two"}}` + "\r\n"

func TestIndex(t *testing.T) {
	dir := folder(t, sharded(goodIndex))
	for _, path := range []string{dir, dir + "/", filepath.Join(dir, indexName)} {
		for _, o := range everyOptions {
			f := open(t, path, o)
			assert.Equal(t, []st.Tensor{tensor[int8]("a", nil, 2), tensor[int8]("b", nil, 1)}, loadAll(f))
			assert.Equal(t, [2]string{"sub/two", "one"}, [2]string{f.Shard("a"), f.Shard("b")})
			assert.Equal(t, map[string]string{"k": "1", "l": "2"}, f.Metadata())
		}
	}
}

// The layout of the Hugging Face cache, itself reached through a link.
func TestSymlinkedFolder(t *testing.T) {
	files := sharded(goodIndex)
	cache := folder(t, map[string][]byte{"blobs/0": files[indexName], "blobs/1": files["one"], "blobs/2": files["sub/two"]})
	require.NoError(t, os.MkdirAll(filepath.Join(cache, "snapshot/sub"), 0o777))
	for link, target := range map[string]string{
		"snapshot/" + indexName: "../blobs/0", "snapshot/one": "../blobs/1",
		"snapshot/sub/two": "../../blobs/2", "latest": "snapshot",
	} {
		if err := os.Symlink(target, filepath.Join(cache, link)); err != nil {
			t.Skip(err)
		}
	}
	assert.Len(t, loadAll(open(t, filepath.Join(cache, "latest"), st.Options{Mmap: true})), 2)
}

func TestBadIndexes(t *testing.T) {
	for _, c := range []struct{ index, tensor, cause string }{
		{`{"weight_map":{"a":"one","c":"three"}}`, "c", `its shard "three" is missing`},
		{`{"weight_map":{"c":"one"}}`, "c", `missing from its shard "one"`},
		{`{"weight_map":{"a":"../one"}}`, "a", "not inside the index's folder"},
		{`{"weight_map":{"a":"sub/../../one"}}`, "a", "not inside"},
		{`{"weight_map":{"a":"/one"}}`, "a", "not inside"},
		{`{"weight_map":{"a":""}}`, "a", "not inside"},
		{`{"weight_map":{"a":"one/x"}}`, "a", `its shard "one/x"`},
		{`{"weight_map":{"a":"one","a":"sub/two"}}`, "", `"a" is repeated in weight_map`},
		{`{"weight_map":{},"weight_map":{}}`, "", "weight_map is repeated"},
		{`{"weight_map":{"a":1}}`, "", "not a string"},
		{`{"Weight_Map":{"a":"one"}}`, "", "no weight_map"},
		{`{"weight_map":{"a":"on`, "", "ends too soon"},
		{"version https://git-lfs.github.com/spec/v1\n", "", "Git LFS"},
		{"<html>", "", "HTML"},
	} {
		dir := folder(t, sharded(c.index))
		_, err := st.Open(dir, st.Options{Mmap: true})
		fault := formatError(t, err)
		assert.Equal(t, [2]string{filepath.Join(dir, indexName), c.tensor}, [2]string{fault.File, fault.Tensor})
		assert.ErrorContains(t, err, c.cause)
	}

	files := sharded(goodIndex)
	files["one"] = files["one"][:len(files["one"])-1]
	dir := folder(t, files)
	_, err := st.Open(dir, native)
	assert.Equal(t, filepath.Join(dir, "one"), formatError(t, err).File)

	_, err = st.Open(folder(t, sharded(`{"weight_map":{"a":"sub"}}`)), native)
	assert.ErrorContains(t, formatError(t, err), "not a regular file")
}

func TestChoiceInAFolder(t *testing.T) {
	index := func(tensor string) []byte { return []byte(`{"weight_map":{"` + tensor + `":"` + tensor + `.part"}}`) }
	files := map[string][]byte{
		indexName: index("1"), "1.part": holding("1"),
		"other.safetensors.index.json": index("2"), "2.part": holding("2"),
		"model.safetensors": holding("3"), "[other].safetensors": holding("4"),
		"._other.safetensors": nil, "pytorch_model.bin.index.json": nil, "config.json": nil, "dir.safetensors/x": nil,
	}
	for i, name := range []string{indexName, "other.safetensors.index.json", "model.safetensors", "[other].safetensors"} {
		assert.Equal(t, []string{"1234"[i : i+1]}, names(open(t, folder(t, files), native)))
		delete(files, name)
	}
	_, err := st.Open(folder(t, files), native)
	assert.ErrorIs(t, err, fs.ErrNotExist)
	assert.ErrorContains(t, err, "no .safetensors file")

	_, err = st.Open(folder(t, map[string][]byte{"a.safetensors": nil, "b.safetensors": nil}), native)
	assert.ErrorContains(t, err, `["a.safetensors" "b.safetensors"]`)
	_, err = st.Open(filepath.Join(tempDir(t), "absent"), native)
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestFoldersAsExportersLeaveThem(t *testing.T) {
	const lost, whole = `{"weight_map":{"a":"lost"}}`, `{"weight_map":{"a":"x.safetensors"}}`
	a, b := holding("a"), holding("b")
	for want, files := range map[string]map[string][]byte{
		"b, past a stale index": {indexName: []byte(lost), "model.safetensors": b},
		"a, by a whole index":   {indexName: []byte(whole), "x.safetensors": a, "model.safetensors": b},
		"a, by a variant":       {"model.safetensors.index.fp16.json": []byte(whole), "x.safetensors": a, "y.safetensors": b},
		"b, before a variant":   {"model.safetensors.index.fp16.json": []byte(whole), "x.safetensors": a, "model.safetensors": b},
	} {
		assert.Equal(t, []string{want[:1]}, names(open(t, folder(t, files), native)), want)
	}
}

func TestDotsAfterALinkAreNotCleanedAway(t *testing.T) {
	dir := folder(t, map[string][]byte{
		"disk/run/x": nil, "disk/base/" + indexName: []byte(`{"weight_map":{"right":"1"}}`),
		"disk/base/1": holding("right"), "base/1": holding("wrong"),
	})
	if err := os.Symlink("disk/run", dir+"/latest"); err != nil || runtime.GOOS == "windows" {
		t.Skip("needs links as Unix has them")
	}
	assert.Equal(t, []string{"right"}, names(open(t, dir+"/latest/../base", native)))
	require.NoError(t, st.Save(dir+"/latest/../run/new", nil, nil))
	assert.FileExists(t, dir+"/disk/run/new")
}
