package safetensors_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/internal/testkit/testfile"
	st "github.com/half/half/safetensors"
)

func TestCorpusLoadsAndWritesBack(t *testing.T) {
	files := 0
	require.NoError(t, filepath.WalkDir(testfile.Corpus(t, ""), func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) != ".safetensors" {
			return err
		}
		files++
		f := open(t, path, native)
		kept := loadAll(f)
		assert.Equal(t, kept, loadAll(open(t, path, st.Options{Policy: st.KeepNative, Mmap: true})))
		for _, mmap := range []bool{false, true} {
			for i, widened := range loadAll(open(t, path, st.Options{Mmap: mmap})) {
				checkSameValues(t, kept[i], widened)
			}
		}
		// The reference wrote neither Silero's file, which is in the order of its layers, nor MLX's.
		if len(f.Metadata()) <= 1 && filepath.Base(filepath.Dir(path)) != "silero" && f.Metadata()["format"] != "mlx" {
			assert.True(t, bytes.Equal(fixture.Must(os.ReadFile(path)), written(kept, f.Metadata())), path)
		}
		return nil
	}))
	assert.GreaterOrEqual(t, files, 15)
}

func TestCorpusShardsEqualTheWhole(t *testing.T) {
	for _, o := range everyOptions {
		assert.Equal(t, loadAll(open(t, testfile.Corpus(t, "flux/non_sharded"), o)),
			loadAll(open(t, testfile.Corpus(t, "flux/sharded"), o)))
	}
}

func TestCorpusF32RoundsToItsF16(t *testing.T) {
	wide := fixture.Must(fixture.Must(open(t, testfile.Corpus(t, "model2vec/test-model-float32"),
		native).Load("embeddings")).Float32s())
	want := fixture.Must(st.Values[half.Half](fixture.Must(open(t,
		testfile.Corpus(t, "model2vec/test-model-float16"), native).Load("embeddings"))))
	got := make([]half.Half, len(wide))
	half.Convert(got, wide)
	assert.Equal(t, want, got)
}
