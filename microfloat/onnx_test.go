package microfloat_test

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/internal/testkit/kerneltest"
	"github.com/half/half/internal/testkit/testfile"
	mf "github.com/half/half/microfloat"
)

type onnxTensor struct {
	Dims [2]int
	Type int `json:"onnx_type"`
	Raw  string
}

// By ONNX's TensorProto.DataType.
var onnxFormats = map[int]*mf.Format{17: mf.E4M3FN, 18: mf.E4M3FNUZ, 19: mf.E5M2, 20: mf.E5M2FNUZ, 23: mf.E2M1FN, 24: mf.E8M0FNU}

func (o onnxTensor) values(t *testing.T) []float32 {
	t.Helper()
	raw, err := hex.DecodeString(o.Raw)
	require.NoError(t, err)
	values := make([]float32, o.Dims[0]*o.Dims[1])
	switch o.Type {
	case 1:
		half.Decode[float32](values, raw, binary.LittleEndian)
	case 10:
		half.Decode[half.Half](values, raw, binary.LittleEndian)
	case 16:
		half.Decode[half.BF16](values, raw, binary.LittleEndian)
	default:
		mf.Widen(values, mf.Vector{Format: onnxFormats[o.Type], Len: len(values), Data: raw})
	}
	return values
}

func TestONNXCastCases(t *testing.T) {
	text, err := os.ReadFile(testfile.Corpus(t, "onnx/vectors.json"))
	require.NoError(t, err)
	var cases map[string]struct{ Input, Output onnxTensor }
	require.NoError(t, json.Unmarshal(text, &cases))
	require.NotEmpty(t, cases)
	kerneltest.EachPath(t, func(t *testing.T) {
		for name, c := range cases {
			input, want := c.Input.values(t), c.Output.values(t)
			got, f := input, onnxFormats[c.Output.Type]
			switch {
			case f != nil:
				r := half.Rounding{Saturate: !strings.Contains(name, "no_saturate")}
				if f == mf.E8M0FNU {
					r.Mode = half.ToPositiveInf
				}
				v := f.Make(len(input))
				require.Equal(t, f == mf.E2M1FN, mf.Narrow(v, input, r) != nil, name) // it is given a NaN
				got = make([]float32, len(input))
				mf.Widen(got, v)
			case c.Output.Type == 10:
				got = fixture.As[float32](fixture.As[half.Half](input))
			case c.Output.Type == 16:
				got = fixture.As[float32](fixture.As[half.BF16](input))
			}
			for i, x := range input {
				if x != x && f == mf.E2M1FN {
					continue // decided otherwise: see docs/formats.md
				}
				same := math.Float32bits(got[i]) == math.Float32bits(want[i]) || got[i] != got[i] && want[i] != want[i]
				require.True(t, same, "%s: %v gives %v, want %v", name, x, got[i], want[i])
			}
		}
	})
}
