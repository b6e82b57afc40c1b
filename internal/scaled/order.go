package scaled

// A kernel decodes a step's weights in whatever order is quickest. Putting the
// inputs in that order, once, spares shuffling every row.

// An inputOrder says which of a step's inputs goes with each weight, as a body comes to them.
type inputOrder [Step]uint8

// An orderName names an order of the dot and strip kernels, for arrangeSIMD.
type orderName uint8

const (
	ownOrder       orderName = iota
	evensFirst               // The even bytes of 32 come first, and then the odd.
	byNibbles                // A register's halves have the low and the high nibbles of the even bytes of eight, and then of the odd.
	byShortNibbles           // Its halves have blocks 0 and 2, and then 1 and 3.
	orderNames
)

var namedOrders = func() (orders [orderNames]inputOrder) {
	for i := range uint8(Step) {
		vector, lane := i/8, i%8
		orders[ownOrder][i] = i
		orders[evensFirst][i] = i/32*32 + i%16*2 + i/16%2
		orders[byNibbles][i] = i/16*16 + lane%4*4 + vector%2*2 + lane/4
		orders[byShortNibbles][i] = lane/4*32 + vector/4*16 + lane%4*4 + vector%2*2 + vector/2%2
	}
	return orders
}()

// batchOrders are those of the batch kernel. It decodes a step into two registers of sixteen
// pairs of BF16s, and takes the high words of a register before its low ones.
var batchOrders = func() (orders [bodies]inputOrder) {
	for i := range uint8(Step) {
		register, word := i/32, wordInRegister(i)
		// Unpacking takes eight bytes from each quarter of the codes: the first eight, and then the rest.
		orders[bodyBytes][i] = word/8*16 + register*8 + word%8
		// Blocks are first permuted, so that each register has one. Weights j and j+16 then share a lane.
		orders[bodyByteBlocks][i] = register*32 + word%2*16 + word/2
		orders[bodySixBlocks][i] = orders[bodyByteBlocks][i]
		// Each quarter of a register has all sixteen bytes of 32 codes, and brings down another nibble of each word.
		orders[bodyNibbles][i] = register*32 + word%8*4 + word/8
		orders[bodyShortNibbles][i] = orders[bodyNibbles][i]
	}
	return orders
}()

// wordInRegister returns which of its register's 32 words the batch kernel takes as the i-th weight of a step.
func wordInRegister(i uint8) uint8 {
	lane, isLow := i%16, i/16%2
	return 2*lane + 1 - isLow
}

// arrange puts each step of an input in the order of the dot and strip kernels, times
// factor, with the steps pitch apart. In its own order, dst may be the input.
func (p *Pass) arrange(dst []float32, pitch int, input []float32, factor float32) {
	steps := len(input) / Step
	_ = dst[(steps-1)*pitch+Step-1] // The kernel does not check.
	arrangeSIMD(&dst[0], &input[0], steps, floatSize*pitch, p.kernels.orders[p.body], factor)
}

// unarrange puts each step of some sums back in its own order, times factor.
func (p *Pass) unarrange(sums []float32, factor float32) {
	name := p.kernels.orders[p.body]
	if name == ownOrder {
		p.arrange(sums, Step, sums, factor)
		return
	}
	for order := &namedOrders[name]; len(sums) > 0; sums = sums[Step:] {
		step := (*[Step]float32)(sums)
		for i, sum := range *step {
			step[order[i]%Step] = sum * factor
		}
	}
}
