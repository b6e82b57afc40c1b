package microfloat

import (
	"github.com/half/half"
	"github.com/half/half/internal/codec"
)

// Narrow rounds each element of src, once, into dst. It converts them all, and
// returns a [*DomainError] for the first that is outside the format's domain.
func Narrow[S half.Float](dst Vector, src []S, r half.Rounding) error {
	first := codec.Narrow(dst.checked(len(src)), dst.Data, src, r)
	return domainError(dst.Format.self(), src, first)
}

// Widen sets dst to the values in src. That is exact, except that a value which
// a 16-bit type cannot hold is rounded to nearest even.
func Widen[D half.Float](dst []D, src Vector) {
	codec.Widen(src.checked(len(dst)), dst, src.Data)
}

// Convert rounds each element of src into dst's format. It converts them all,
// and returns a [*DomainError] for the first that is outside that format's
// domain. Formats of one width may convert in place.
func Convert(dst, src Vector, r half.Rounding) error {
	first, value := codec.Recode(dst.checked(src.Len), dst.Data, src.checked(src.Len), src.Data, src.Len, r)
	if first < 0 {
		return nil
	}
	return &DomainError{dst.Format.self(), first, float64(value)}
}

// NarrowScaled stores float32(x) / scale for each x in src, rounding to nearest
// even and saturating. Beside what [Narrow] reports, an infinite x is a
// [*DomainError]. [Format.Scale] picks a scale.
func NarrowScaled[S half.Float](dst Vector, src []S, scale float32) error {
	first := codec.NarrowScaled(dst.checked(len(src)), dst.Data, src, scale)
	return domainError(dst.Format.self(), src, first)
}

// WidenScaled multiplies the values in src by scale, in float32, and converts
// the products into dst. A product of finite factors saturates at D's largest
// value (float32's, for float64) rather than becoming Inf.
func WidenScaled[D half.Float](dst []D, src Vector, scale float32) {
	codec.WidenTimes(src.checked(len(dst)), dst, src.Data, scale)
}

func domainError[S half.Float](f *Format, src []S, first int) error {
	if first < 0 {
		return nil
	}
	var value [1]float64
	half.Convert(value[:], src[first:first+1])
	return &DomainError{f, first, value[0]}
}
