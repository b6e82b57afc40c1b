package codec

import (
	"math"

	"github.com/half/half/internal/element"
	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/softfloat"
)

// This file has what a matrix of codes needs of its format.

// Rows is a rectangle of codes, and where their values go. Pitches are in the units of their slices.
type Rows struct {
	Count, Len           int
	DstPitch, CodesPitch int
	ScalesPitch          int
}

// A RowWidener is WidenScaled into float32s, for row after row. It chooses its route once.
type RowWidener struct{ j widening }

// NewRowWidener returns a widener that reads the values of the scales afresh for each row.
func NewRowWidener(f *Format, s Scales) RowWidener {
	j := widening{format: f, decoder: f.decoder(true), scales: s, isScaled: true, limit: math.MaxFloat32}
	j.chooseRoute()
	return RowWidener{j}
}

// Widen sets dst to the values of one row, whose scale codes start at those of the widener's Scales.
func (w *RowWidener) Widen(dst []float32, codes []byte) {
	j, n := &w.j, len(dst)
	if j.route != byLookUp && j.isDirect && n%groupLen == 0 && n <= isa.ChunkLen {
		j.groups(element.Float32Span(dst), codes, 0, n, j.packing)
		return
	}
	j.run(element.Float32Span(dst), codes, 0, n)
}

// WidenRows widens each row of a rectangle. The first row's scale codes start at those of s.
func WidenRows(f *Format, dst []float32, codes []byte, s Scales, r Rows) {
	w := NewRowWidener(f, s)
	for i := range r.Count {
		w.j.scales.codes = s.codes[i*r.ScalesPitch:]
		w.Widen(dst[i*r.DstPitch:][:r.Len], codes[i*r.CodesPitch:])
	}
}

// TakesInTable reports whether TableScales may hold these scales. Zeros and
// infinities can make a NaN that varies by CPU, and a plan's unit could underflow any.
func (f *Format) TakesInTable(scales []float32) bool {
	for _, scale := range scales {
		if !isRegular(scale) {
			return false
		}
	}
	return f.decoder(true).plan.unit == 1
}

// Product is one value times its scale, as WidenScaled gives it in float32.
func Product(x, scale float32) float32 { return product(x, scale, math.MaxFloat32) }

// WeightTables let a kernel look up a format's values, with or without scales.
// An entry that cannot be exact is a NaN.
type WeightTables struct {
	// By scale code: each 4-bit code times that scale, as the low bytes of sixteen
	// BF16s and then the high bytes. The assembly wants this first.
	NibbleBytes [256][2][16]byte
	// The same as float32s.
	NibbleFloats [256][16]float32
	// The same as whole BF16s, for VDPBF16PS. That flushes subnormals, so a
	// weight below 2^-64 is a NaN here too, unless it is zero.
	NibbleWords [256][16]uint16
	// By scale code: the scale.
	Scales [256]float32
	// By code: the two bytes of its value as a BF16.
	LowBytes, HighBytes [256]byte

	// HalfPlan is nil if the codes cannot be read as Halfs. If the format has its
	// NaN in the place of -0, the plan reads that as -0.
	HalfPlan *HalfPlan

	// A scale in this range takes no value to a subnormal, or past the largest
	// float32. It is a binade short at each end, for rounding.
	LeastScale, MostScale float32
	// AboveValues is a power of two above every value, and at least 1.
	AboveValues float32
	// HasTinyValues says that a value is below 2^-30, so that a product
	// with it could underflow, or be flushed, before a scale has made up for that.
	HasTinyValues bool
}

// WeightTables takes the format of the scale codes and the length of a block, or nil and 0.
func (f *Format) WeightTables(scaleFormat *Format, blockLen int) *WeightTables {
	// Each length of block has one format of scales, so the length can name the slot.
	return cached(&f.weightTables[blockLen/16], func() *WeightTables {
		if scaleFormat == nil {
			return f.newWeightTables(&oneValue)
		}
		return f.newWeightTables(scaleFormat.Values())
	})
}

func (f *Format) newWeightTables(scales *[256]float32) *WeightTables {
	words := (&widenPlan{unit: 1}).tables(f.Values())
	t := &WeightTables{Scales: *scales, LowBytes: words.lowBytes, HighBytes: words.highBytes}
	t.describe(f)
	for i, scale := range scales {
		for code, x := range f.Values()[:1<<f.width] {
			weight := x * scale
			isExact := !element.IsFinite(x) || float64(weight) == float64(x)*float64(scale)
			if !isExact {
				t.Scales[i] = quietNaN
			}
			isBF16 := math.Float32bits(weight)&0xffff == 0
			if !isExact || !isBF16 {
				weight = quietNaN
			}
			t.NibbleFloats[i][code%16] = weight
			t.NibbleBytes[i][0][code%16] = byte(math.Float32bits(weight) >> 16)
			t.NibbleBytes[i][1][code%16] = byte(math.Float32bits(weight) >> 24)
			if weight != 0 && max(weight, -weight) < 0x1p-64 {
				weight = quietNaN
			}
			t.NibbleWords[i][code%16] = uint16(math.Float32bits(weight) >> 16)
		}
	}
	return t
}

// describe sets the fields that are no tables.
func (t *WeightTables) describe(f *Format) {
	largest, smallestExp := f.Value(f.MaxCode), f.MinExp-f.MantissaBits
	t.LeastScale = float32(max(math.Ldexp(1, softfloat.Float32.MinExp+1-smallestExp), math.SmallestNonzeroFloat32))
	t.MostScale = float32(min(math.MaxFloat32/2/largest, math.MaxFloat32))
	t.LeastScale = min(t.LeastScale, t.MostScale) // Only E8M0 and its like span so much.
	_, binades := math.Frexp(largest)
	t.AboveValues = float32(math.Ldexp(1, min(max(binades, 0), softfloat.Float32.Bias)))
	t.HasTinyValues = smallestExp < -30

	withBothZeros := *f.Format
	if f.Specials == softfloat.NaNNegativeZero && f.width == 8 {
		withBothZeros.Specials = softfloat.FiniteOnly
	}
	t.HalfPlan = newHalfPlan(&withBothZeros)
	if f.ExponentBits == softfloat.Half.ExponentBits && f.Specials != softfloat.IEEE {
		t.HalfPlan = nil // Its largest values would pass for infinities.
	}
}
