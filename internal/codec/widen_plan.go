package codec

import (
	"math"
	"slices"

	"github.com/half/half/internal/softfloat"
)

// A decoder holds a format's values, for scalar code and for the kernels.
type decoder struct {
	values    [256]float32 // repeated, so that bits above the width do not count
	max       float32
	plan      *widenPlan
	registers *widenRegisters // of plan
	viaHalf   *HalfPlan       // nil if the format does not suit

	// For WidenTimes. safeScale is 0 unless every kernel reads the packed codes.
	safeScale    float32
	shortOptions option
}

// Values returns the value of every byte, taken as a code.
func (f *Format) Values() *[256]float32 { return &f.decoder(false).values }

// decoder returns the values as they are, or as factors of a product: then
// every NaN is positive, and the CPU passes it on as the NaN of the result.
func (f *Format) decoder(asFactors bool) *decoder {
	slot := &f.decoders[0]
	if asFactors {
		slot = &f.decoders[1]
	}
	return cached(slot, func() *decoder {
		d := &decoder{max: float32(f.Value(f.MaxCode)), viaHalf: newHalfPlan(f.Format)}
		for code := range d.values {
			x := softfloat.Narrow(f.Value(uint32(code)))
			d.values[code] = x
			if x != x && asFactors {
				d.values[code] = quietNaN
			}
		}
		d.plan = newWidenPlan(f.Format, &d.values)
		if asFactors && f.width == 8 {
			d.plan = f.decoder(false).plan.withPositiveNaNs(&d.values, d.plan)
		}
		d.registers = d.plan.spread(&d.values)
		if packing, isDirect := f.packing(); isDirect && packing != optionSixes && d.plan.unit == 1 {
			d.safeScale, d.shortOptions = math.MaxFloat32/2/max(d.max, 1), d.plan.options|packing|optionMultiply
		}
		return d
	})
}

// A widenPlan builds each code's value as a BF16, which has the bits for any of
// them, out of 16-entry byte shuffles. Among the normal values a BF16 is linear
// in the code, and so the sum of a term for each nibble. Patches then add what
// the rest lack: zero, the subnormals, Inf and NaN. All sums are bytewise.
type widenPlan struct {
	low, high wordTable // by the code's low and high nibble
	indexMask uint8     // drops the sign where both signs take the same patches
	patches   []patch
	nanSigns  [16]byte // by the only patch's index: bits to clear in the high byte of a factor
	options   option

	// The words are the values divided by this power of two, which is 1 unless
	// the format reaches below BF16's range.
	unit float32
}

type wordTable struct{ lowBytes, highBytes [16]byte }

func (t *wordTable) set(i int, w word) { t.lowBytes[i], t.highBytes[i] = w[0], w[1] }

// A patch applies to the codes whose index, (code - first) & indexMask, is below 16.
type patch struct {
	first uint8
	terms wordTable
}

// A word is the low and the high byte of a BF16.
type word [2]byte

func wordOf(bits int) word       { return word{byte(bits), byte(bits >> 8)} }
func (w word) minus(v word) word { return word{w[0] - v[0], w[1] - v[1]} }

func (p *widenPlan) wordFor(x float32) word {
	if x == x {
		x /= p.unit
	}
	return wordOf(int(math.Float32bits(x) >> 16))
}

func newWidenPlan(f *softfloat.Format, values *[256]float32) *widenPlan {
	const smallestBF16Exp = -133
	lift := 0
	if f.MinExp-f.MantissaBits < smallestBF16Exp {
		lift = min(32, 127-f.Limits().MaxExp)
	}
	p := &widenPlan{unit: float32(math.Ldexp(1, -lift))}
	words := make([]word, 1<<f.Width())
	for code := range words {
		words[code] = p.wordFor(values[code])
	}
	if len(words) <= 16 {
		p.options = optionOneTable
		for code, w := range words {
			p.low.set(code, w)
		}
		return p
	}

	// The bias joins the nibble that holds the exponent's last bit, so that no
	// sum has to carry from the low byte to the high one.
	var bias [2]int
	bias[f.MantissaBits/4] = (127 + lift - f.Bias) << 7
	term := func(code, nibble int) word {
		code &= 0xf << (4 * nibble)
		return wordOf(code>>(f.ExponentBits+f.MantissaBits)<<15 + code&int(f.Magnitude)<<(7-f.MantissaBits) + bias[nibble])
	}
	for code := range words {
		p.low.set(code&0xf, term(code, 0))
		p.high.set(code>>4, term(code, 1))
		words[code] = words[code].minus(term(code, 0)).minus(term(code, 1))
	}
	p.cover(words)
	return p
}

// withPositiveNaNs returns a copy of p that clears the sign of each NaN, if p has
// one patch and it takes them all. That is cheaper than the second patch which
// the alternative needs.
func (p *widenPlan) withPositiveNaNs(values *[256]float32, alternative *widenPlan) *widenPlan {
	q := *p
	for code, x := range values {
		if x == x {
			continue
		}
		if len(p.patches) != 1 {
			return alternative
		}
		// A NaN needs no patch where the format's top exponent is float32's.
		index := (byte(code) - p.patches[0].first) & p.indexMask
		if index >= 16 {
			return alternative
		}
		q.nanSigns[index] = 0x80
	}
	return &q
}

// cover sets the fewest patches that supply the given remainders. The codes are
// taken as a circle, so that one patch can hold both the NaNs and the subnormals.
func (p *widenPlan) cover(remainders []word) {
	if n := len(remainders) / 2; slices.Equal(remainders[:n], remainders[n:]) {
		remainders = remainders[:n]
	}
	mask := len(remainders) - 1
	p.indexMask = uint8(mask)

	var best []int
	var bestEnd int
	for start := range remainders {
		var firsts []int
		for code := start; code <= start+mask; code++ {
			if remainders[code&mask] != (word{}) {
				firsts = append(firsts, code)
				code += 15
			}
		}
		if start == 0 || len(firsts) < len(best) {
			best, bestEnd = firsts, start+len(remainders)
		}
	}
	p.patches = make([]patch, len(best))
	for i, first := range best {
		p.patches[i].first = uint8(first)
		for k := range min(16, bestEnd-first) {
			p.patches[i].terms.set(k, remainders[(first+k)&mask])
		}
	}
}
