package codec

import (
	"math"

	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/softfloat"
)

// The fused kernels multiply codes by float32 inputs, and store no weight.
//
// A 6- or 8-bit code becomes a Half by a halfPlan, and the inputs take the plan's
// unit; AVX-512 looks it up. A 4-bit code times its block's scale is a BF16
// exactly, so the scale's code picks a table of finished weights. Other scales
// multiply partial sums.
//
// Whatever the kernels would get wrong, they make a NaN of.

// A dotBody is one of the kernels' inner loops.
type dotBody uint8

const (
	bodyNone           dotBody = iota
	bodyBytes                  // 8-bit codes
	bodyByteBlocks             // with a scale code for every 32
	bodySixBlocks              // 6-bit codes, likewise
	bodyNibbles                // 4-bit codes, with a scale code for every 32 or with none
	bodyShortNibbles           // with one for every 16
	dotStep            = 64    // the columns that each takes at a time
	dotStreams         = 4     // and the rows
	prefetchedDistance = 2048  // how many bytes ahead the assembly asks for codes
)

// A dotPlan has every level's tables. All but the last are by scale code.
type dotPlan struct {
	weights [256]wordTable   // of 4-bit codes, and first for the assembly's sake
	floats  [256][16]float32 // the same
	scales  [256]float32
	words   widenTables // of wider codes
}

// dotPlan is for scales in the given format, or for none. Each scheme has a
// block length of its own for each format of scales, so that names the slot.
func (m *Matrix) dotPlan() *dotPlan {
	return cached(&m.format.dotPlans[m.blockLen/16], func() *dotPlan {
		scales, p := &oneValue, new(dotPlan)
		if m.blockFormat != nil {
			scales = m.blockFormat.Values()
		}
		p.words = (&widenPlan{unit: 1}).tables(m.format.Values())
		for i, scale := range scales {
			p.scales[i] = scale
			for code, x := range m.format.Values()[:1<<m.format.width] {
				weight := x * scale
				if isFinite(x) && float64(weight) != float64(x)*float64(scale) {
					p.scales[i], weight = quietNaN, quietNaN
				}
				if math.Float32bits(weight)&0xffff != 0 {
					weight = quietNaN
				}
				p.floats[i][code%16] = weight
				p.weights[i].set(code%16, wordOf(int(math.Float32bits(weight)>>16)))
			}
		}
		return p
	})
}

func (m *Matrix) dotBody() dotBody {
	if !isa.SIMD() || m.blockFormat == nil && m.tilesPerRow > 1 && m.tileCols%dotStep != 0 {
		return bodyNone
	}
	// Below this range, a block's scale times the tensor's could lose bits. Above
	// it, the tensor's would magnify what a partial sum lost to underflow.
	if m.blockFormat != nil && !(*m.tensorScale >= 0x1p-100 && *m.tensorScale <= 1) {
		return bodyNone
	}
	switch width := m.format.width; {
	case width == 4 && m.blockLen == 16:
		return bodyShortNibbles
	case width == 4:
		return bodyNibbles
	case width == 6 && m.blockFormat != nil && levels[isa.Current].packsSixes:
		return bodySixBlocks
	case width != 8 || m.format.decoder(true).viaHalf == nil:
		return bodyNone
	case m.blockFormat != nil:
		return bodyByteBlocks
	}
	return bodyBytes
}

// safeScales returns the range in which a scale takes no weight to a subnormal
// or past the largest float32. It is a binade short at each end, for rounding.
func (f *Format) safeScales() (least, most float64) {
	return math.Ldexp(1, softfloat.Float32.MinExp+1-(f.MinExp-f.MantissaBits)), math.MaxFloat32 / 2 / f.Value(f.MaxCode)
}

// An inputOrder says which of a step's inputs goes with each weight, as a body
// comes to them. Permuting the inputs once spares shuffling every row.
type inputOrder [dotStep]uint8

var avx2Orders = func() (orders [bodyShortNibbles + 1]inputOrder) {
	for i := range uint8(dotStep) {
		vector, lane := i/8, i%8
		orders[bodySixBlocks][i] = i
		// The even bytes of 32, and then the odd.
		orders[bodyBytes][i] = i/32*32 + i%16*2 + i/16%2
		orders[bodyByteBlocks][i] = orders[bodyBytes][i]
		// A register's halves have the low and the high nibbles of the even bytes of eight, and then of the odd.
		orders[bodyNibbles][i] = i/16*16 + lane%4*4 + vector%2*2 + lane/4
		// Its halves have blocks 0 and 2, and then 1 and 3.
		orders[bodyShortNibbles][i] = lane/4*32 + vector/4*16 + lane%4*4 + vector%2*2 + vector/2%2
	}
	return orders
}()
