package checkpoint

import (
	"context"
	"slices"

	"github.com/half/half/checkpoint/internal/rewrite"
	"github.com/half/half/checkpoint/internal/values"
)

// Difference is how a weight differs between two models.
type Difference struct {
	Name string

	// The shapes are as [Dequantize] would write them, and nil in a model that lacks
	// the weight. Values are compared only if they are equal.
	ShapeA, ShapeB []int

	// The errors are over the pairs of values that are both finite.
	MaxAbsError, RMSError float64

	// Unequal counts the pairs that differ by no finite amount: a NaN or an infinity
	// with anything but its like, or elements that are not real numbers.
	Unequal int64

	_ struct{} // so that fields can be added
}

// Within reports whether both models have the weight, in one shape, with no two
// values further apart than tolerance.
func (d Difference) Within(tolerance float64) bool {
	return d.isComparable() && d.Unequal == 0 && d.MaxAbsError <= tolerance
}

func (d Difference) isComparable() bool {
	return d.ShapeA != nil && d.ShapeB != nil && slices.Equal(d.ShapeA, d.ShapeB)
}

// Compare returns a Difference for each weight of either model, sorted by name, and
// for each scale of activations that both have. It compares floating weights as
// [Dequantize] would write them in F32, whatever their dtypes, scales and shards, but
// F64 in float64. It fails if any weight's values cannot be had. progress is as in [Options].
func Compare(ctx context.Context, a, b *Model, progress func(done, total int64)) ([]Difference, error) {
	pairs, err := rewrite.Compare(ctx, a.paired, b.paired, progress)
	if err != nil {
		return nil, err
	}
	var all []Difference
	for _, p := range pairs {
		all = append(all, Difference{
			Name: p.Name, ShapeA: shapeIfAny(p.A), ShapeB: shapeIfAny(p.B),
			MaxAbsError: p.LargestError, RMSError: p.RMSError(), Unequal: p.Unequal,
		})
	}
	return all, nil
}

func shapeIfAny(t *values.Tensor) []int {
	if t == nil {
		return nil
	}
	return append([]int{}, t.Shape...)
}
