package checkpoint

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/half/half"
	"github.com/half/half/internal/pieces"
	"github.com/half/half/internal/tensorfile"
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

// Compare returns a Difference for each weight of either model, sorted by name.
// It compares floating weights as [Dequantize] would write them in F32, whatever
// their dtypes, scales and shards. It fails if any weight's values cannot be had.
// progress is as in [Options].
func Compare(ctx context.Context, a, b *Model, progress func(done, total int64)) ([]Difference, error) {
	var all []Difference
	for _, w := range slices.Concat(a.weights, b.weights) {
		if err := w.check(); err != nil {
			return nil, inTensor(w.Name, fmt.Errorf("in %s: %w", w.stored.shard.path, err))
		}
		all = append(all, Difference{Name: w.Name})
	}
	slices.SortFunc(all, func(x, y Difference) int { return strings.Compare(x.Name, y.Name) })
	all = slices.CompactFunc(all, func(x, y Difference) bool { return x.Name == y.Name })

	var jobs []*job
	c, costs := newCrew(ctx, progress), make([]cost, len(all))
	for i := range all {
		d := &all[i]
		x, y := a.find(d.Name), b.find(d.Name)
		if d.ShapeA, d.ShapeB = shapeIfAny(x), shapeIfAny(y); !d.isComparable() {
			continue
		}
		if y.transposes() {
			x, y = y, x // so that the tasks suit its slabs
		}
		total := x.len()
		if !x.isReal() || !y.isReal() {
			_, total = x.stored.Flat()
			if _, other := y.stored.Flat(); x.DType != y.DType || other != total {
				d.Unequal = max(x.len(), min(total+other, 1))
				continue
			}
		}
		c.total += x.bytesIn(total)
		jobs = append(jobs, &job{weight: x, total: total, cost: &costs[i], work: func(_ *job, k *worker, start, end int64) error {
			for at, n := range pieces.Of(start, end) {
				more, unequal, err := k.compare(x, y, at, n)
				if err := cmp.Or(err, k.advance(x, n)); err != nil {
					return err
				}
				k.cost.add(more)
				k.mutex.Lock()
				d.Unequal += unequal
				k.mutex.Unlock()
			}
			return nil
		}})
	}
	if err := c.run(jobs); err != nil {
		return nil, err
	}
	for i := range all {
		all[i].MaxAbsError, all[i].RMSError = costs[i].largestError, costs[i].rmsError()
	}
	return all, nil
}

func shapeIfAny(w *weight) []int {
	if w == nil {
		return nil
	}
	return append([]int{}, w.plainShape()...)
}

func (w *weight) isReal() bool { return w.isFloat() || w.stored.facts().Class == tensorfile.Integer }

func (k *worker) compare(x, y *weight, at int64, n int) (c cost, unequal int64, err error) {
	if x.isFloat() && y.isFloat() {
		xs, xErr := k.inPlainOrder(x, at, n)
		ys, yErr := k.other.inPlainOrder(y, at, n)
		if err := cmp.Or(xErr, yErr); err != nil {
			return c, 0, err
		}
		c, unequal = compareValues(xs, ys, areFinite(xs) && areFinite(ys))
		return c, unequal, nil
	}
	xBytes, xs, xErr := k.exact(x, at, n)
	yBytes, ys, yErr := k.other.exact(y, at, n)
	if err := cmp.Or(xErr, yErr); err != nil {
		return c, 0, err
	}
	if x.isReal() {
		c, unequal = compareValues(xs, ys, false)
	}
	// A float64 does not tell all 64-bit integers apart.
	if size := len(xBytes) / n; x.DType == y.DType && c.largestError == 0 {
		for i := 0; i < len(xBytes); i += size {
			if !bytes.Equal(xBytes[i:i+size], yBytes[i:i+size]) {
				unequal++
			}
		}
	}
	return c, unequal, nil
}

// exact returns a piece's bytes unless it is floating, and its values if it is real.
func (r *reader) exact(w *weight, at int64, n int) ([]byte, []float64, error) {
	if w.isFloat() {
		floats, err := r.inPlainOrder(w, at, n)
		doubles := make([]float64, len(floats))
		half.Convert(doubles, floats)
		return nil, doubles, err
	}
	piece, err := r.plain.Read(&w.stored.Stored, at, n)
	return piece.Data, r.plain.Doubles(piece), err
}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

func compareValues[T float32 | float64](xs, ys []T, allFinite bool) (c cost, unequal int64) {
	finite := len(xs)
	for i := 0; !allFinite && i < len(xs); i++ {
		if x, y := float64(xs[i]), float64(ys[i]); !isFinite(x) || !isFinite(y) {
			if finite--; x != y && (!math.IsNaN(x) || !math.IsNaN(y)) {
				unequal++
			}
		}
	}
	loss := half.MeasureLoss(xs, ys)
	return cost{elements: int64(finite), largestError: loss.MaxAbsError, rootSumOfSquares: loss.RMSError * math.Sqrt(float64(finite))}, unequal
}
