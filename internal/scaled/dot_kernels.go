package scaled

import "github.com/half/half/internal/isa"

// The fused kernels multiply codes by float32 inputs, and store no weight.
//
// A 6- or 8-bit code becomes a Half by a codec.HalfPlan, and the inputs take the
// plan's unit; AVX-512 looks the code up instead. A 4-bit code times its block's
// scale is a BF16 exactly, so the scale's code picks a table of finished weights.
// Other scales multiply partial sums.
//
// Whatever the kernels would get wrong, they make a NaN of.

const (
	dotStep            = 64   // the columns that a kernel takes at a time
	dotStreams         = 4    // the rows that it takes together
	prefetchedDistance = 2048 // how many bytes ahead the assembly asks for codes
)

// A dotKernel is a fused kernel, with all that its caller must agree with it on.
type dotKernel struct {
	needs isa.Features
	entry dotEntry

	inputs int // It takes this many at once.

	readsSixes  bool
	readsAsHalf bool                   // Its inputs must take the unit of the format's HalfPlan.
	orders      *[dotBodies]inputOrder // nil if inputs keep their own order
}

// A dotEntry names an assembly function. A function value would move callers' buffers to the heap.
type dotEntry uint8

const (
	noEntry dotEntry = iota
	baseEntry
	avx512Entry
)

// dotKernels has the widest first. Portable Go has none, and widens its weights.
var dotKernels = [...]dotKernel{
	{needs: isa.AVX512 | isa.VBMI, entry: avx512Entry, inputs: 2, readsSixes: true},
	{needs: isa.AVX2, entry: baseEntry, inputs: 2, readsSixes: true, readsAsHalf: true, orders: &avx2Orders},
	{needs: isa.NEON, entry: baseEntry, inputs: 1, readsAsHalf: true},
	{needs: isa.None, entry: noEntry},
}

func currentDotKernel() *dotKernel {
	i := 0
	for !isa.Has(dotKernels[i].needs) {
		i++
	}
	return &dotKernels[i]
}

// run takes as many inputs as it can from input i on, and stores their sums from row j on.
func (k *dotKernel) run(job *dotJob, d *Dots, i, j int) {
	job.secondSums = 0
	if min(k.inputs, d.Count-i) == 2 {
		job.secondSums = floatSize * d.SumsPitch
	}
	sums, input := &d.Sums[i*d.SumsPitch+j], &d.Inputs[i*DotPitch]
	switch k.entry {
	case baseEntry:
		dotsSIMD(sums, input, job)
	case avx512Entry:
		dotsAVX512(sums, input, job)
	default:
		panic(noKernel)
	}
}

const noKernel = "scaled: internal error: this build has no such kernel"

// A dotBody is one of a kernel's inner loops.
type dotBody uint8

const (
	bodyNone         dotBody = iota
	bodyBytes                // 8-bit codes
	bodyByteBlocks           // 8-bit codes, with a scale code for every 32
	bodySixBlocks            // 6-bit codes, with a scale code for every 32
	bodyNibbles              // 4-bit codes, with a scale code for every 32 or with none
	bodyShortNibbles         // 4-bit codes, with a scale code for every 16
	dotBodies
)

func (m *Matrix) dotBody(kernel *dotKernel) dotBody {
	if !m.hasFusableScales() {
		return bodyNone
	}
	switch width := m.format().Width(); {
	case width == 4 && m.hasBlocks() && m.Tile.Cols == 16:
		return bodyShortNibbles
	case width == 4:
		return bodyNibbles
	case width == 6 && m.hasBlocks() && kernel.readsSixes:
		return bodySixBlocks
	case width != 8 || m.format().HalfPlan() == nil:
		return bodyNone
	case m.hasBlocks():
		return bodyByteBlocks
	}
	return bodyBytes
}

func (m *Matrix) hasFusableScales() bool {
	switch {
	case m.DividesByTensorScale || m.overhang != Shape{}:
		return false
	case m.hasBlocks():
		// Below this range, a block's scale times the tensor's could lose bits. Above
		// it, the tensor's scale would magnify what a partial sum lost to underflow.
		return *m.TensorScale >= 0x1p-100 && *m.TensorScale <= 1
	}
	return m.tilesPerRow == 1 || m.Tile.Cols%dotStep == 0
}

// An inputOrder says which of a step's inputs goes with each weight, as a body
// comes to them. Permuting the inputs once spares shuffling every row.
type inputOrder [dotStep]uint8

// take sets one step to another, in this order, and times unit.
func (order *inputOrder) take(to, from *[dotStep]float32, unit float32) {
	for i := 0; i < dotStep; i += 4 {
		to[i] = from[order[i]%dotStep] * unit
		to[i+1] = from[order[i+1]%dotStep] * unit
		to[i+2] = from[order[i+2]%dotStep] * unit
		to[i+3] = from[order[i+3]%dotStep] * unit
	}
}

// undo puts a step back in its own order, and multiplies it by factor.
func (order *inputOrder) undo(step *[dotStep]float32, factor float32) {
	for i, x := range *step {
		step[order[i]%dotStep] = x * factor
	}
}

func (k *dotKernel) orderFor(body dotBody) *inputOrder {
	if k.orders == nil {
		return &ownOrder
	}
	return &k.orders[body]
}

var ownOrder = func() (order inputOrder) {
	for i := range uint8(dotStep) {
		order[i] = i
	}
	return order
}()

var avx2Orders = func() (orders [dotBodies]inputOrder) {
	for i := range uint8(dotStep) {
		vector, lane := i/8, i%8
		orders[bodySixBlocks][i] = i
		// The even bytes of 32 come first, and then the odd.
		orders[bodyBytes][i] = i/32*32 + i%16*2 + i/16%2
		orders[bodyByteBlocks][i] = orders[bodyBytes][i]
		// A register's halves have the low and the high nibbles of the even bytes of eight, and then of the odd.
		orders[bodyNibbles][i] = i/16*16 + lane%4*4 + vector%2*2 + lane/4
		// Its halves have blocks 0 and 2, and then 1 and 3.
		orders[bodyShortNibbles][i] = lane/4*32 + vector/4*16 + lane%4*4 + vector%2*2 + vector/2%2
	}
	return orders
}()
