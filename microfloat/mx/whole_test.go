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

	"github.com/half/half/internal/testkit/fixture"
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
		withoutFormats := regexp.MustCompile(`"Format":"\w+"`).ReplaceAllString(text, `"Format":{}`) // as the release at commit cd0d13c wrote it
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

func TestASliceHasItsWholesValuesWheneverItWasMade(t *testing.T) {
	all := mx.NVFP4.Make(96)
	lower := all.Slice(32, 96)
	row, own, first := lower.Slice(32, 64), lower.Slice(0, 32), all.Slice(0, 32)
	own.TensorScale = 0.5
	for _, size := range []float32{32, 0.25} {
		mx.Quantize(all, slices.Repeat([]float32{size}, 96), mx.Options{})
		var fromJSON, fromGob mx.Blocks
		require.NoError(t, json.Unmarshal(fixture.Must(json.Marshal(row)), &fromJSON))
		require.NoError(t, fromGob.GobDecode(fixture.Must(row.GobEncode())))
		for _, part := range []*mx.Blocks{row, row.Slice(0, 32), &fromJSON, &fromGob} {
			assert.Equal(t, valuesOf(all)[64:], valuesOf(part))
		}
		assert.EqualValues(t, 2688*0.5, valuesOf(own.Slice(16, 32))[0])
	}

	// A slice that was quantised itself follows too, and so does one whose sibling was.
	all.TensorScale = mx.TensorScale(7)
	mx.Quantize(first, slices.Repeat([]float32{7}, 32), mx.Options{})
	assert.InEpsilon(t, 7, valuesOf(row)[0], 1e-6)
	mx.Quantize(all, slices.Repeat([]float32{3}, 96), mx.Options{})
	assert.InEpsilon(t, 3, valuesOf(first)[0], 1e-6)

	// Once the whole has other bytes, its scale is no longer the slice's.
	late := all.Slice(0, 32)
	require.NoError(t, json.Unmarshal(fixture.Must(json.Marshal(mx.NVFP4.Make(96))), all))
	assert.InEpsilon(t, 3, valuesOf(late)[0], 1e-6)
}

func TestNVFP4NeedsItsTensorScale(t *testing.T) {
	for _, s := range []mx.Scheme{mx.NVFP4, mx.MXFP4} {
		text := string(fixture.Must(json.Marshal(s.Make(32))))
		for _, without := range []string{"", `,"TensorScale":null`} {
			err := json.Unmarshal([]byte(strings.Replace(text, `,"TensorScale":1`, without, 1)), new(mx.Blocks))
			assert.Equal(t, s == mx.NVFP4, err != nil, "%v: %v", s, err)
		}
	}
}

func TestBlocksPrintTheirValues(t *testing.T) {
	b := mx.MXFP4.Make(3)
	mx.Quantize(b, []float32{0.5, -3, 6}, mx.Options{})
	assert.Equal(t, "[0.5 -3 6] [0.5 -3 6] [0.5 -3.0 6.0] []", fmt.Sprintf("%v %s %.1f %v", b, *b, b, mx.Blocks{}))
	assert.Contains(t, fmt.Sprintf("%#v", b), "Scheme:mx.MXFP4")
	b.Scales.Data = nil
	assert.Contains(t, fmt.Sprint(b), "<mx: 3 MXFP4 values take")
}
