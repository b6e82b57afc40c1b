package oracle

import "math"

// Float32Value returns the float32 with the given bits as a float64, keeping a
// NaN's sign and payload.
func Float32Value(bits uint32) float64 { return Float32.Value(bits) }

// Run says that the float32 bit patterns after the previous Run's, up to and
// including Last, all round to Code.
type Run struct{ Last, Code uint32 }

// Runs returns the code of every float32, in the order of the bit patterns.
// It asks Round only for the ends of each run: rounding is monotonic, so
// within one region what lies between two equal codes has that code too.
func (f *Format) Runs(r Rounding) []Run {
	code := func(bits uint32) uint32 { return f.Round(Float32Value(bits), r) }
	const inf, quiet, sign = 0x7f800000, 0x00400000, 0x80000000
	regionEnds := []uint32{
		0, inf - 1, inf, inf + quiet - 1, sign - 1, // zero, finite, Inf, signalling NaN, quiet NaN
		sign, sign + inf - 1, sign + inf, sign + inf + quiet - 1, math.MaxUint32,
	}
	var runs []Run
	var first uint32
	var spans [2]uint32 // of the last two runs: ties to even makes them alternate
	for _, end := range regionEnds {
		for more := true; more; {
			c := code(first)
			last := lastWith(first, end, spans[0], func(bits uint32) bool { return code(bits) == c })
			runs = append(runs, Run{last, c})
			spans, first, more = [2]uint32{spans[1], last - first}, last+1, last != end
		}
	}
	return runs
}

// lastWith returns the last value in [low, high] for which holds is true, given
// that those values are a prefix. It tries low+guess first.
func lastWith(low, high, guess uint32, holds func(uint32) bool) uint32 {
	if guess < high-low && holds(low+guess) {
		low += guess
		if !holds(low + 1) {
			return low
		}
	}
	for low < high {
		if middle := high - (high-low)/2; holds(middle) {
			low = middle
		} else {
			high = middle - 1
		}
	}
	return low
}

// Edges returns, in both signs, every value of the format, every midpoint
// between two, the first of each past Max, and extremes of float32 and float64.
// A step above 1 thins the codes, keeping those at the ends of each binade.
func (f *Format) Edges(step uint32) []float64 {
	edges := []float64{
		0, math.SmallestNonzeroFloat64, 1e-300, 0x1p-150, math.SmallestNonzeroFloat32, 0x1p-126,
		math.MaxFloat32, 0x1p128, 1e300, math.MaxFloat64, math.Inf(1), f.Unbounded(0) / 2,
	}
	for code := uint32(0); code <= f.Finite(); code++ {
		if code%step == 0 || (code+2)%f.binade() < 4 {
			edges = append(edges, f.Unbounded(code), (f.Unbounded(code)+f.Unbounded(code+1))/2)
		}
	}
	for _, x := range edges {
		edges = append(edges, math.Copysign(x, -1))
	}
	return edges
}

// Around64 returns each value with its two float64 neighbours, then NaNs of
// both signs with payload bits at each position.
func Around64(values []float64) []float64 {
	var all []float64
	for _, x := range values {
		all = append(all, math.Nextafter(x, math.Inf(-1)), x, math.Nextafter(x, math.Inf(1)))
	}
	for bit := range 52 {
		all = append(all, math.Float64frombits(0x7ff<<52|1<<bit), math.Float64frombits(^(1<<bit - 1)))
	}
	return all
}

// Around32 is Around64 for float32.
func Around32(values []float64) []float32 {
	var all []float32
	inf := float32(math.Inf(1))
	for _, x := range values {
		all = append(all, math.Nextafter32(float32(x), -inf), float32(x), math.Nextafter32(float32(x), inf))
	}
	for bit := range 23 {
		all = append(all, math.Float32frombits(0xff<<23|1<<bit), math.Float32frombits(^(1<<bit - 1)))
	}
	return all
}
