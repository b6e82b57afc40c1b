package math16

import (
	"github.com/half/half"
	"github.com/half/half/internal/mistake"
)

// A Table holds a function's result for each of the 65,536 values of S: an activation, a clamp,
// or a tone curve into bytes. It never changes, so any number of goroutines may use it.
type Table[D any, S half.Any16] struct{ results [1 << 16]D }

// Tabulate calls f once for each value of S, the infinities and every NaN included. That takes
// a millisecond or two for most functions, so make a Table once and keep it.
func Tabulate[D any, S half.Any16](f func(S) D) *Table[D, S] {
	t := new(Table[D, S])
	for code := range t.results {
		t.results[code] = f(fromBits[S](uint16(code)))
	}
	return t
}

// At returns the result for x.
func (t *Table[D, S]) At(x S) D { return t.results[bitsOf(x)] }

// Map sets dst[i] to the result for src[i]. If D is S, dst may be src. Otherwise they must
// not overlap. It allocates nothing, and panics if the lengths differ.
func (t *Table[D, S]) Map(dst []D, src []S) {
	mistake.CheckLengths("math16", len(dst), len(src))
	results, codes := &t.results, half.ViewBits(src)

	// Eight at a time spares most of the loop's own instructions.
	const step = 8
	whole := len(codes) &^ (step - 1)
	for i := 0; i < whole; i += step {
		to, from := (*[step]D)(dst[i:i+step]), (*[step]uint16)(codes[i:i+step])
		to[0], to[1], to[2], to[3] = results[from[0]], results[from[1]], results[from[2]], results[from[3]]
		to[4], to[5], to[6], to[7] = results[from[4]], results[from[5]], results[from[6]], results[from[7]]
	}
	for i := whole; i < len(codes); i++ {
		dst[i] = results[codes[i]]
	}
}
