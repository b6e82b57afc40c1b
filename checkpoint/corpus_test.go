package checkpoint_test

import (
	"errors"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half/checkpoint"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/internal/testkit/testfile"
	st "github.com/half/half/safetensors"
)

func corpus(t *testing.T, pattern string) []string {
	return fixture.Must(filepath.Glob(testfile.Corpus(t, "scaled/"+pattern)))
}

func TestCorpusReadsAsItsExportersDo(t *testing.T) {
	all := append(corpus(t, "*/expected.safetensors"), corpus(t, "published/*/expected.safetensors")...)
	require.GreaterOrEqual(t, len(all), 40)
	for _, expected := range all {
		dir := filepath.Dir(expected)
		t.Run(filepath.Base(dir), func(t *testing.T) {
			paths, want := []string{dir}, stored(t, expected)
			if filepath.Base(dir) != "comfy-nvfp4" { // its marker is in the metadata
				paths = append(paths, sharded(t, slices.Collect(maps.Values(stored(t, dir)))...))
				if config, err := os.ReadFile(dir + "/config.json"); err == nil {
					write(t, paths[1]+"/config.json", string(config))
				}
			}
			for _, path := range paths {
				for _, m := range []*checkpoint.Model{open(t, path, st.Options{}), open(t, path, st.Options{Mmap: true})} {
					for name, w := range want {
						requireValues(t, m, name, w.Shape, fixture.Must(w.Float32s()))
					}
					for _, w := range m.Weights() {
						assert.Equal(t, want[w.Name].Name != "", w.Scaling != "", w.Name)
						assert.NotRegexp(t, `\.[a-z_]*(scale|quant)`, strings.TrimSuffix(w.Name, "hc_attn_scale"))
					}
				}
				out := t.TempDir()
				fixture.Must(checkpoint.Dequantize(t.Context(), path, out, st.F32, checkpoint.Options{}))
				requireEqualModels(t, path, out)
			}
		})
	}
}

func TestCorpusIntegersAreRefused(t *testing.T) {
	all := corpus(t, "not-*")
	require.Len(t, all, 4)
	for _, dir := range all {
		m, source := open(t, dir, native), open(t, corpus(t, "source")[0], native)
		for i, w := range source.Weights() {
			assert.Equal(t, w.Name, m.Weights()[i].Name, dir)
			assert.Equal(t, w.Shape, m.Weights()[i].Shape, dir)
		}
		_, err := m.Float32s("model.layers.0.mlp.down_proj.weight")
		assert.ErrorIs(t, err, errors.ErrUnsupported, dir)
		assert.ErrorContains(t, err, "integers", dir)
	}
}

func TestCorpusErrorsAgainstLLMCompressor(t *testing.T) {
	source := corpus(t, "source")[0]
	for scheme, theirs := range map[checkpoint.Scheme]string{
		checkpoint.FP8: "ct-fp8-channel", checkpoint.MXFP8: "ct-mxfp8",
		checkpoint.MXFP4: "ct-mxfp4", checkpoint.NVFP4: "ct-nvfp4a16",
	} {
		out := t.TempDir()
		fixture.Must(checkpoint.Quantize(t.Context(), source, out, scheme, checkpoint.Options{}))
		got, want := stored(t, out), stored(t, corpus(t, theirs)[0])
		require.Len(t, got, len(want))
		for name := range want {
			assert.Equal(t, want[name].Info, got[name].Info)
		}
		var squares [2]float64
		limits := compare(t, source, corpus(t, theirs)[0])
		for i, d := range compare(t, source, out) {
			assert.LessOrEqual(t, d.RMSError, 1.01*limits[i].RMSError, "%s %s", scheme, d.Name)
			n := float64(st.Info{Shape: d.ShapeA}.Len())
			squares[0], squares[1] = squares[0]+n*d.RMSError*d.RMSError, squares[1]+n*limits[i].RMSError*limits[i].RMSError
		}
		ratio := math.Sqrt(squares[0] / squares[1])
		if t.Logf("%s: %.3f of llm-compressor's RMS error", scheme, ratio); scheme == checkpoint.NVFP4 {
			assert.LessOrEqual(t, ratio, 0.9)
		}
	}
}
