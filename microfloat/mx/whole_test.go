package mx_test

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half/internal/fixture"
	"github.com/half/half/microfloat/mx"
)

func valuesOf(b *mx.Blocks) []float32 {
	values := make([]float32, b.Elements.Len)
	mx.Dequantize(values, b)
	return values
}

func TestASliceOfNVFP4SetsTheScaleOfItsWhole(t *testing.T) {
	all, row := mx.NVFP4.Make(192), slices.Repeat([]float32{-1.24}, 64)
	lower := all.Slice(64, 192)
	// Nothing else is filled, so this row may be filled again with another scale.
	mx.Quantize(lower.Slice(64, 128), slices.Repeat([]float32{99}, 64), mx.Options{})
	mx.Quantize(lower.Slice(64, 128), row, mx.Options{})
	assert.InDelta(t, -1.24, valuesOf(all)[128], 1e-6)
	assert.InDelta(t, -1.24, valuesOf(lower)[64], 1e-6)

	before := valuesOf(all)
	func() {
		defer func() { assert.Contains(t, fmt.Sprint(recover()), "give every slice the whole's Options.MaxAbs") }()
		mx.Quantize(all.Slice(0, 64), row, mx.Options{MaxAbs: 5})
	}()
	assert.Equal(t, before, valuesOf(all))

	all.TensorScale = mx.TensorScale(5)
	mx.Quantize(all.Slice(0, 64), row, mx.Options{MaxAbs: 5})
	assert.InDelta(t, -1.24, valuesOf(all)[0], 0.05)
}

func TestSlicesOfNVFP4AreFilledAtTheSameTime(t *testing.T) {
	const rows, cols = 64, 32
	src, o := fixture.Normal[float32](rows*cols, 1), mx.Options{MaxAbs: 5}
	want, got := mx.NVFP4.Make(len(src)), mx.NVFP4.Make(len(src))
	mx.Quantize(want, src, o)
	var workers sync.WaitGroup
	for i := range rows {
		workers.Go(func() { mx.Quantize(got.Slice(i*cols, (i+1)*cols), src[i*cols:][:cols], o) })
	}
	workers.Wait()
	assert.Equal(t, want, got)
}

func TestBlocksTravelWhole(t *testing.T) {
	for _, s := range schemes {
		b := s.Make(70)
		mx.Quantize(b, fixture.Normal[float32](70, 1), mx.Options{})
		text := string(fixture.Must(json.Marshal(b)))
		withoutFormats := regexp.MustCompile(`"Format":"\w+"`).ReplaceAllString(text, `"Format":{}`) // as format version 2 has it
		var fromJSON, fromOld, fromGob mx.Blocks
		var stream bytes.Buffer
		require.NoError(t, json.Unmarshal([]byte(text), &fromJSON))
		require.NoError(t, json.Unmarshal([]byte(withoutFormats), &fromOld))
		require.NoError(t, gob.NewEncoder(&stream).Encode(b))
		require.NoError(t, gob.NewDecoder(&stream).Decode(&fromGob))

		encoded := fixture.Must(b.GobEncode())
		for _, bad := range [][]byte{encoded[:5], encoded[:len(encoded)-1],
			append(slices.Clone(encoded), 0), append([]byte{9}, encoded[1:]...)} {
			assert.Error(t, fromGob.GobDecode(bad))
		}
		for _, change := range [][2]string{{`"Len":70`, `"Len":128`},
			{fmt.Sprintf(`"Scheme":%d`, s), fmt.Sprintf(`"Scheme":%d`, s%6+1)}} {
			assert.Error(t, json.Unmarshal([]byte(strings.Replace(text, change[0], change[1], 1)), &fromJSON))
		}
		assert.Equal(t, []mx.Blocks{*b, *b, *b}, []mx.Blocks{fromJSON, fromOld, fromGob})
	}
}
