package linalg

import "github.com/half/half/internal/scaled"

// A method is a way to compute a product. All but byTiles are for skinny ones, in which a is a few inputs and b is the weights.
type method int

const (
	byTiles    method = iota // pack both operands, and multiply small tiles
	byDots                   // take a dot product for each sum
	byRows                   // add up multiples of b's rows
	byCodes                  // byDots in the fused kernels
	byCodeRows               // byRows in the fused kernels
)

// shortSum is the fewest terms that repay adding across a vector at the end of each sum.
const shortSum = 64

// chooseMethod sets the method, and turns the product round if that suits it.
func (p *product) chooseMethod() {
	if p.b.packed != nil {
		p.method = p.methodForCodes()
		if p.method == byTiles && p.b.isTurned {
			*p = p.turned() // The rows of the left operand are packed as they lie.
		}
		return
	}
	p.method = p.methodForPlain()
	if p.method != byTiles && p.n >= p.m {
		return
	}
	// The turned product is skinny if b has few columns.
	t := p.turned()
	t.method = t.methodForPlain()
	if t.method != byTiles || p.method == byTiles && p.prefersTurning() {
		*p = t
	}
}

// methodForPlain returns the best method with a and b as they are. Weights are read along their
// stored rows, unless those are too short for a vector. Then it pays to transpose them first.
func (p *product) methodForPlain() method {
	isFewInputs := p.m == 1 || p.k >= shortSum && p.m <= min(p.kernels.dotInputs, p.k/groupLen)
	isManyOutputs := p.m <= rowInputs && p.n >= lineLen
	if p.b.isTurned {
		switch {
		case isFewInputs && (p.k >= groupLen || !isManyOutputs):
			return byDots
		case isManyOutputs && p.k < shortSum:
			return byRows
		}
		return byTiles
	}
	switch {
	case isManyOutputs || p.m == 1 && (p.n >= groupLen || p.k < shortSum):
		return byRows
	case isFewInputs && p.n < lineLen:
		return byDots
	}
	return byTiles
}

// methodForCodes returns the best method for a b that is packed. None reads the codes across their rows.
func (p *product) methodForCodes() method {
	// From here on, storing a transposed weight once beats decoding it for each input.
	const manyDownColumns = 6
	if !p.b.isTurned {
		switch {
		case p.m < manyDownColumns && p.b.packed.Fuses():
			return byCodeRows
		case p.m <= rowInputs:
			return byRows
		}
		return byTiles
	}
	switch {
	case p.m <= scaled.MostInBatch && p.b.packed.Fuses():
		return byCodes
	case p.m <= min(p.kernels.dotInputs, max(1, p.k/groupLen)):
		return byDots
	}
	return byTiles
}

// prefersTurning reports whether b is many rows of weights for a few inputs. As the
// left operand they are packed without a transposition, and the sums come out the same.
func (p *product) prefersTurning() bool {
	return p.b.isTurned && p.m <= fewCols && p.n >= 2*fewCols && p.k >= tileDepth
}
