package scaled

import (
	"github.com/half/half/internal/isa"
)

// The fused kernels multiply codes by inputs, and store no weight. There are three:
//
//   - The dot kernel takes one or two inputs over rows that lie in order, as fast as memory brings them.
//   - The strip kernel finds its rows in a list, and has several uses for each weight: see stripTerms.
//   - The batch kernel, in AVX-512 only, takes four rows by four inputs.
//
// Each has a body for each way of decoding. A 6- or 8-bit code becomes a Half by a codec.HalfPlan, which leaves
// it too small by a power of two, the plan's unit. AVX-512 looks the code up instead. A 4-bit code times its
// block's scale is a BF16 exactly, so the scale's code picks a table of finished weights. Other scales multiply sums.
//
// A sum that a kernel could have got wrong is made a NaN, and the caller works it out again from widened weights.

const (
	// Step is the columns that a kernel takes at a time.
	Step = 64

	dotStreams         = 4    // the rows that the dot kernel takes together
	prefetchedDistance = 2048 // how many bytes ahead it asks for codes
)

// A kernelSet is the fused kernels of one instruction set, with all that their caller must agree with them on.
type kernelSet struct {
	needs isa.Features
	entry entry

	dotInputs int // The dot kernel takes this many at once.

	readsSixes  bool
	readsAsHalf bool              // It decodes by the format's HalfPlan.
	orders      [bodies]orderName // of the inputs to the dot and strip kernels
}

// An entry names the assembly functions of a set. A function value would move callers' buffers to the heap.
type entry uint8

const (
	noEntry   entry = iota
	baseEntry       // AVX2 or NEON
	avx512Entry
)

// kernelSets lists the sets, the fastest first. Portable Go has no fused kernels, and widens its weights.
var kernelSets = [...]kernelSet{
	{needs: isa.AVX512 | isa.VBMI, entry: avx512Entry, dotInputs: 2, readsSixes: true},
	{needs: isa.AVX2, entry: baseEntry, dotInputs: 2, readsSixes: true, readsAsHalf: true, orders: [bodies]orderName{
		bodyBytes: evensFirst, bodyByteBlocks: evensFirst, bodyNibbles: byNibbles, bodyShortNibbles: byShortNibbles,
	}},
	{needs: isa.NEON, entry: baseEntry, dotInputs: 1, readsAsHalf: true},
	{needs: isa.None, entry: noEntry},
}

// kernels returns the first set whose needs are met.
func kernels() *kernelSet {
	i := 0
	for !isa.Has(kernelSets[i].needs) {
		i++
	}
	return &kernelSets[i]
}

// A body is one of a kernel's inner loops.
type body uint8

const (
	bodyNone         body = iota
	bodyBytes             // 8-bit codes
	bodyByteBlocks        // 8-bit codes, with a scale code for every 32
	bodySixBlocks         // 6-bit codes, with a scale code for every 32 or with none
	bodyNibbles           // 4-bit codes, likewise
	bodyShortNibbles      // 4-bit codes, with a scale code for every 16
	bodies
)

// bodyFor returns the body that decodes m's codes, or bodyNone.
func (k *kernelSet) bodyFor(m *Matrix) body {
	if k.entry == noEntry {
		return bodyNone
	}
	tables := m.tables
	switch width := m.codec.Width(); {
	case tables.HasTinyValues:
		return bodyNone
	case width == 4 && m.hasBlocks() && m.Tile.Cols == 16:
		return bodyShortNibbles
	case width == 4:
		return bodyNibbles
	case k.readsAsHalf && tables.HalfPlan == nil:
		return bodyNone
	case width == 6 && k.readsSixes:
		return bodySixBlocks
	case width != 8 || m.codec.Unsigned:
		return bodyNone
	case m.hasBlocks():
		return bodyByteBlocks
	}
	return bodyBytes
}

// Fuses reports whether a Pass can be made over m.
func (m *Matrix) Fuses() bool {
	return (m.hasFusableScales() || m.foldsScales()) && m.overhang == Shape{} && kernels().bodyFor(m) != bodyNone
}

// hasFusableScales reports whether a kernel can apply the scales, which it does only between steps.
func (m *Matrix) hasFusableScales() bool {
	if m.hasBlocks() {
		return !m.DividesByTensorScale && secondScales.has(m.TensorScale())
	}
	return m.tilesPerRow == 1 || m.Tile.Cols%Step == 0
}

// foldsScales reports whether the tiles are too narrow for a kernel, but so tall that it pays
// to multiply the inputs by their scales instead, once for each band of rows.
func (m *Matrix) foldsScales() bool {
	const leastRows = 4
	return !m.hasBlocks() && !m.hasFusableScales() && m.Tile.Rows >= leastRows
}
