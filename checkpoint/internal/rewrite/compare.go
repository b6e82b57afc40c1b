package rewrite

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/half/half"
	"github.com/half/half/checkpoint/internal/convention"
	"github.com/half/half/checkpoint/internal/values"
	"github.com/half/half/internal/pieces"
	"github.com/half/half/internal/tensorfile"
	"github.com/half/half/safetensors"
)

// A Pair is the tensors that two models have under one name, and how they differ.
type Pair struct {
	Name string
	A, B *values.Tensor // nil in a model that lacks it
	Cost
}

// Compare returns a Pair for each weight of either model, and for each scale of
// activations that both have, sorted by name.
func Compare(ctx context.Context, a, b *convention.Model, progress func(done, total int64)) ([]*Pair, error) {
	pairs, err := pairUp(a, b)
	if err != nil {
		return nil, err
	}
	var jobs []*job
	for _, p := range pairs {
		if j := p.job(); j != nil {
			jobs = append(jobs, j)
		}
	}
	checkA, checkB := a.Watch(), b.Watch()
	err = newCrew(ctx, progress, nil, jobs).run(jobs)
	return pairs, cmp.Or(checkA(), checkB(), err)
}

func pairUp(a, b *convention.Model) (pairs []*Pair, err error) {
	byName := map[string]*Pair{}
	isWeight := map[string]bool{}
	for side, m := range []*convention.Model{a, b} {
		tensors, err := values.Plain(m)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", m.Entry, err)
		}
		for _, t := range tensors {
			isWeight[t.Name] = true
		}
		for _, w := range m.Activations {
			tensors = append(tensors, values.Of(w))
		}
		for i, t := range tensors {
			p := byName[t.Name]
			if p == nil {
				p = &Pair{Name: t.Name}
				byName[t.Name] = p
			}
			if side == 0 {
				p.A = &tensors[i]
			} else {
				p.B = &tensors[i]
			}
		}
	}
	for name, p := range byName {
		if isWeight[name] || p.A != nil && p.B != nil {
			pairs = append(pairs, p)
		}
	}
	slices.SortFunc(pairs, func(x, y *Pair) int { return strings.Compare(x.Name, y.Name) })
	return pairs, nil
}

func isReal(t *values.Tensor) bool { return t.Weight.IsFloat() || t.Weight.Stored.Facts().IsReal() }

// job returns the job that compares the pair's values, or nil if their headers already say all that there is to say.
func (p *Pair) job() *job {
	if p.A == nil || p.B == nil || !slices.Equal(p.A.Shape, p.B.Shape) {
		return nil
	}
	x, y := p.A, p.B
	if y.IsTurned() || x.IsAsStored() {
		x, y = y, x // The pieces must suit the one that is harder to read.
	}
	if x.IsTurned() == y.IsTurned() && y.IsAsStored() && y.Weight.DType.Bits()%8 != 0 {
		x, y = y, x // Or they must be whole bytes.
	}
	j := newJob(*x, nil)
	j.cost = &p.Cost
	compare := compareBytes
	switch {
	case !isReal(x) || !isReal(y):
		size, otherSize := x.Weight.Stored.StoredSize(), y.Weight.Stored.StoredSize()
		if x.Weight.DType != y.Weight.DType || size != otherSize {
			p.Unequal = max(x.Len(), min(size+otherSize, 1))
			return nil
		}
		if x.Weight.DType.Bits() == 0 {
			j.total = size
		}
	case fitsFloat32(x) && fitsFloat32(y):
		compare = compareFloats
	default:
		compare = compareDoubles
	}
	j.work = func(j *job, k *worker, start, end int64) error {
		for at, n := range j.pieces(start, end) {
			if err := cmp.Or(compare(k, *x, *y, at, n), k.advance(j, n)); err != nil {
				return err
			}
		}
		return nil
	}
	return j
}

func fitsFloat32(t *values.Tensor) bool {
	return t.Weight.IsFloat() && t.Weight.DType != safetensors.F64
}

// compareBytes counts the elements that differ between two tensors of one dtype that is not real, such as BOOL.
func compareBytes(k *worker, x, y values.Tensor, at int64, n int) error {
	xs, xErr := k.reader.Bytes(x, at, n)
	ys, yErr := k.otherReader.Bytes(y, at, n)
	size := len(xs) / n
	for i := 0; i < len(xs); i += size {
		if !bytes.Equal(xs[i:i+size], ys[i:i+size]) {
			k.cost.Unequal++
		}
	}
	return cmp.Or(xErr, yErr)
}

func compareFloats(k *worker, x, y values.Tensor, at int64, n int) error {
	xs, xErr := k.reader.Floats(x, at, n)
	ys, yErr := k.otherReader.Floats(y, at, n)
	if err := cmp.Or(xErr, yErr); err != nil {
		return err
	}
	finite := n
	if !areFinite(xs) || !areFinite(ys) {
		finite = 0
		for i := range xs {
			if k.cost.notePair(float64(xs[i]), float64(ys[i])) {
				finite++
			}
		}
	}
	loss := half.MeasureLoss(xs, ys)
	k.cost.add(Cost{
		LargestError:     loss.MaxAbsError,
		elements:         int64(finite),
		rootSumOfSquares: loss.RMSError * math.Sqrt(float64(finite)),
	})
	return nil
}

// notePair reports whether two values differ by a finite amount. It counts them as unequal if not, unless they are alike.
func (c *Cost) notePair(x, y float64) (isFinite bool) {
	if difference := x - y; difference-difference == 0 {
		return true
	}
	if x != y && !(math.IsNaN(x) && math.IsNaN(y)) {
		c.Unequal++
	}
	return false
}

// compareDoubles compares in float64, which F64 and integers need.
func compareDoubles(k *worker, x, y values.Tensor, at int64, n int) error {
	xs, xErr := k.reader.Doubles(x, at, n)
	ys, yErr := k.otherReader.Doubles(y, at, n)
	if err := cmp.Or(xErr, yErr); err != nil {
		return err
	}
	var more Cost
	var mayHaveRounded bool
	for i := range xs {
		if !k.cost.notePair(xs[i], ys[i]) {
			continue
		}
		mayHaveRounded = mayHaveRounded || math.Abs(xs[i]) >= 1<<53
		difference := math.Abs(xs[i] - ys[i])
		more.elements++
		more.LargestError = max(more.LargestError, difference)
		if difference != 0 {
			more.rootSumOfSquares = math.Hypot(more.rootSumOfSquares, difference)
		}
	}
	k.cost.add(more)
	if !mayHaveRounded {
		return nil
	}
	return k.countRoundedAlike(x, y, xs, ys, at)
}

// countRoundedAlike counts the pairs with a 64-bit integer that differ, although their float64s do not.
func (k *worker) countRoundedAlike(x, y values.Tensor, xs, ys []float64, at int64) error {
	lostOfX, xErr := roundingErrors(&k.reader, x, xs, at)
	lostOfY, yErr := roundingErrors(&k.otherReader, y, ys, at)
	for i := range xs {
		if xs[i] == ys[i] && lostOfX(i) != lostOfY(i) {
			k.cost.Unequal++
		}
	}
	return cmp.Or(xErr, yErr)
}

// roundingErrors returns a function that gives what rounding element i to a float64 took from its magnitude.
func roundingErrors(r *values.Reader, t values.Tensor, doubles []float64, at int64) (func(i int) uint64, error) {
	dtype := t.Weight.Stored.Facts()
	if dtype.Class != tensorfile.Integer || t.Weight.Layout != nil {
		return func(int) uint64 { return 0 }, nil
	}
	data, err := r.Bytes(t, at, len(doubles))
	return func(i int) uint64 {
		magnitude, _ := pieces.Integer(data, i, dtype)
		// This wraps round, as the largest U64s round up to 2^64.
		return magnitude - uint64(math.Mod(math.Abs(doubles[i]), 1<<64))
	}, err
}
