// Package formats describes every floating-point format alike, for the command and for casts.
package formats

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
	"unsafe"

	"github.com/half/half"
	"github.com/half/half/internal/tensorfile"
	"github.com/half/half/microfloat"
)

// A Format is any floating-point format that the command can name.
type Format struct {
	Name                   string
	spellings              []string // normalized
	Sign, Exponent, Digits int      // the widths of the fields
	Limits                 half.Limits
	DType                  string             // its name in safetensors, if convert can write it
	Micro                  *microfloat.Format // set for 8 bits and fewer

	Encode func(x float64, r half.Rounding) (code uint64, err error)
	Decode func(code uint64) float64
}

// Width is in bits.
func (f *Format) Width() int { return f.Sign + f.Exponent + f.Digits }

// All has the widest first.
var All = append([]*Format{
	wideFormat[float64]("float64", "", "f64 fp64 double binary64"),
	wideFormat[float32]("float32", "F32", "f32 fp32 float single binary32"),
	wideFormat[half.Half]("Half", "F16", "f16 fp16 float16 binary16"),
	wideFormat[half.BF16]("BF16", "BF16", "bfloat16"),
}, microFormats()...)

func wideFormat[T half.Float](name string, dtype string, spellings string) *Format {
	limits, size := half.LimitsOf[T](), int(unsafe.Sizeof(*new(T)))
	return &Format{
		Name: name, spellings: strings.Fields(Normalized(name) + " " + spellings), DType: dtype, Limits: limits,
		Sign: 1, Exponent: 8*size - limits.Precision, Digits: limits.Precision - 1,
		Encode: func(x float64, r half.Rounding) (uint64, error) {
			var rounded [1]T
			var raw [8]byte
			half.ConvertWith(rounded[:], []float64{x}, r)
			half.Encode[T](raw[:size], rounded[:], binary.LittleEndian)
			return binary.LittleEndian.Uint64(raw[:]), nil
		},
		Decode: func(code uint64) float64 {
			var x [1]float64
			half.Decode[T](x[:], binary.LittleEndian.AppendUint64(nil, code)[:size], binary.LittleEndian)
			return x[0]
		},
	}
}

func microFormats() (all []*Format) {
	dtypes := map[*microfloat.Format]string{}
	for _, target := range []string{"F8_E4M3", "F8_E5M2"} {
		dtypes[tensorfile.FactsOf(target).Format] = target
	}
	// What safetensors and everyday speech call them, beyond the pattern below.
	others := map[*microfloat.Format]string{
		microfloat.E4M3FN:   "f8e4m3 fp8e4m3",
		microfloat.E4M3IEEE: "float8e4m3",
		microfloat.E8M0FNU:  "e8m0 f8e8m0 fp8e8m0",
		microfloat.E3M2FN:   "e3m2 f6e3m2 fp6e3m2",
		microfloat.E2M3FN:   "e2m3 f6e2m3 fp6e2m3",
		microfloat.E2M1FN:   "e2m1 f4 fp4 fp4e2m1",
	}
	for _, m := range microfloat.Formats() {
		spec, name := m.Spec(), Normalized(m.String())
		spellings := fmt.Sprintf("%[1]s f%[2]d%[1]s fp%[2]d%[1]s float%[2]d%[1]s %[3]s", name, m.Width(), others[m])
		all = append(all, &Format{
			Name: m.String(), spellings: strings.Fields(spellings), DType: dtypes[m], Limits: m.Limits(), Micro: m,
			Sign: m.Width() - spec.ExponentBits - spec.MantissaBits, Exponent: spec.ExponentBits, Digits: spec.MantissaBits,
			Encode: func(x float64, r half.Rounding) (uint64, error) {
				code, err := m.Encode(x, r)
				return uint64(code), err
			},
			Decode: func(code uint64) float64 { return float64(m.Decode(uint8(code))) },
		})
	}
	return all
}

// Find returns nil for an unknown name.
func Find(name string) *Format {
	name = Normalized(name[strings.LastIndexByte(name, '.')+1:]) // as in torch.float16
	for _, f := range All {
		if slices.Contains(f.spellings, name) {
			return f
		}
	}
	return nil
}

// Normalized leaves out case and separators.
func Normalized(name string) string {
	return strings.NewReplacer("_", "", "-", "", " ", "").Replace(strings.ToLower(name))
}

// Overflows reports whether x, rounded as if the exponent had no limit, is past
// f's largest value. A format with Inf can hold an infinite x.
func (f *Format) Overflows(x float64, mode half.RoundingMode) bool {
	if !(math.Abs(x) > f.Limits.Max) {
		return false
	}
	if math.IsInf(x, 0) {
		return !f.HasInf()
	}
	// One binade down the rounding is the same, and has room to go past.
	code, _ := f.Encode(x/2, half.Rounding{Mode: mode, Saturate: true})
	return math.Abs(f.Decode(code)) > f.Limits.Max/2
}

// HasInf reports whether f has infinities.
func (f *Format) HasInf() bool { return f.Micro == nil || f.Micro.Spec().Specials == microfloat.IEEE }

var byDType = func() map[string]*Format {
	all := map[string]*Format{}
	for _, dtype := range []string{
		"F64", "F32", "F16", "BF16",
		"F8_E4M3", "F8_E5M2", "F8_E4M3FNUZ", "F8_E5M2FNUZ",
	} {
		all[dtype] = Find(dtype)
	}
	return all
}()

// Of returns the format of a dtype that can be cast, and otherwise nil.
func Of[D ~string](dtype D) *Format { return byDType[string(dtype)] }
