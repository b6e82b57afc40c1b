package check

import (
	"math"

	"github.com/half/half"
	"github.com/half/half/gpu/internal/driver"
	"github.com/half/half/gpu/internal/kernels"
	"github.com/half/half/linalg"
	"github.com/half/half/microfloat"
)

func roundings() (all []half.Rounding) {
	for mode := half.ToNearestEven; mode <= half.ToPositiveInf; mode++ {
		all = append(all, half.Rounding{Mode: mode}, half.Rounding{Mode: mode, Saturate: true})
	}
	return all
}

// formats returns the named formats, and random ones such as users may make. The
// biases reach both ends of float32's range.
func (s *session) formats() []*microfloat.Format {
	all := microfloat.Formats()
	for want := len(all) + [...]int{8, 40, 200}[s.effort]; len(all) < want; {
		f, err := microfloat.New(microfloat.Spec{
			ExponentBits: 1 + s.IntN(8), MantissaBits: s.IntN(8),
			BiasOffset: pick(s, 0, s.IntN(9)-4, 110+s.IntN(30), -110-s.IntN(20)),
			Specials:   microfloat.Specials(s.IntN(4)), Unsigned: s.IntN(3) == 0, NoZero: s.IntN(4) == 0,
		})
		if err == nil {
			all = append(all, f)
		}
	}
	return all
}

// length is often ragged, and sometimes more than one group takes.
func (s *session) length() int {
	if s.effort == Brief {
		return 1 + s.IntN(70)
	}
	most := kernels.ElementsPerGroup[kernels.LookUp] * [...]int{Usual: 1, Thorough: 20}[s.effort]
	return pick(s, s.IntN(20), 500+s.IntN(8), 500+s.IntN(8), 1000+s.IntN(8), most+s.IntN(100))
}

// awkward returns values at and beside the ties of any narrower type, half of them in f's range.
func awkward[T linalg.Element](s *session, n int, f *microfloat.Format) []T {
	wide := make([]float32, n)
	for i := range wide {
		bits := s.Uint32()
		if s.IntN(2) == 0 {
			bits = math.Float32bits(f.Decode(uint8(s.IntN(1<<f.Width())))) + pick(s, 0, bits>>8, -(bits>>7))
		}
		bits = bits&(math.MaxUint32<<s.IntN(24)) + pick[uint32](s, 0, 0, 1, math.MaxUint32)
		if s.IntN(40) == 0 {
			bits = pick[uint32](s, 0, 1, 0x7fffff>>s.IntN(23), 0x7f7fffff, 0x7f800000, 0x7f800001, 0x7fffffff) | s.Uint32()<<31
		}
		wide[i] = math.Float32frombits(bits)
	}
	values := noise[T](s, n) // which leaves some signalling NaNs
	half.Convert(values[:n-n/8], wide[:n-n/8])
	return values
}

// everyValue has each pattern of a 16-bit type, and for float32 pairs of them.
func everyValue[T linalg.Element]() []T {
	patterns := make([]uint16, 1<<16)
	for i := range patterns {
		patterns[i] = uint16(i)
	}
	values := make([]T, 2*len(patterns)/len(driver.Bytes(make([]T, 1))))
	copy(driver.Bytes(values), driver.Bytes(patterns))
	return values
}
