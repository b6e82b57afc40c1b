package convention

import (
	"math"
	"math/rand/v2"

	"github.com/half/half/checkpoint/internal/family"
	"github.com/half/half/checkpoint/internal/fault"
	"github.com/half/half/checkpoint/internal/source"
)

// This file tells codes from plain FP8 by their values, where names cannot.
//
// A scale is chosen so that the codes reach the top of the format's range. The median magnitude of
// published E4M3 codes is 11 to 44, and as low as 2 in layers with outliers. That of trained weights is
// 0.008 to 0.4. Embeddings may be larger, so a model is judged by most of its matrices, never by one.

// largestPlainMedian lies between the medians of trained weights and of codes.
const largestPlainMedian = 1

// checkValues returns an error if most of a model's unscaled FP8 matrices look like codes.
func (c *classifier) checkValues(unscaled []*source.Tensor) error {
	if c.isUnscaled {
		return nil
	}
	jury := juryOf(unscaled)
	var full []*source.Tensor
	for _, t := range jury {
		isFull, err := fillsRange(t)
		if err != nil {
			return err
		}
		if isFull {
			full = append(full, t)
		}
	}
	if 2*len(full) <= len(jury) {
		return nil
	}
	return fault.Unsupported("its scale is missing, or in another file: most of the model's FP8 matrices, such as %v, "+
		"fill the format's range as only scaled codes do"+overrule, full[0])
}

// juryOf picks the matrices that a model is judged by: those in its numbered blocks.
// A model without any is judged by its other matrices, if it has two that are not embeddings.
func juryOf(unscaled []*source.Tensor) []*source.Tensor {
	var inBlocks, outside []*source.Tensor
	for _, t := range unscaled {
		switch {
		case len(t.Shape) < 2 || t.Len() == 0 || t.Shard == nil:
		case family.HasNumber(t.Name):
			inBlocks = append(inBlocks, t)
		case !family.IsEmbedding(source.ModuleName(t.Name)) && !family.IsEmbedding(t.Name):
			outside = append(outside, t)
		}
	}
	jury := inBlocks
	if len(inBlocks) == 0 && len(outside) >= 2 {
		jury = outside
	}
	// Opening a model must stay quick. The draw is random, since a stride could meet the same layer of every block.
	const largestJury = 255
	if len(jury) > largestJury {
		rand.New(rand.NewPCG(1, 1)).Shuffle(len(jury), func(i, j int) { jury[i], jury[j] = jury[j], jury[i] })
		jury = jury[:largestJury]
	}
	return jury
}

// fillsRange reports whether most of a sample of a tensor's nonzero values are larger than trained weights are.
// Zeros are left out, since pruning may make them the median.
func fillsRange(t *source.Tensor) (bool, error) {
	const runs, runLen = 4, 256
	format := t.Facts().Format
	switch {
	case t.Shard == nil:
		return false, nil // Only its header is known.
	case format.Width() < 8:
		return true, nil // No trained weight outlasts a plain cast to FP4 or FP6.
	}
	var run [runLen]byte
	large, small := 0, 0
	for i := range int64(runs) {
		start, end := t.Len()*i/runs, t.Len()*(i+1)/runs
		codes := run[:min(runLen, end-start)]
		middle := (start + end - int64(len(codes))) / 2
		if err := t.ReadAt(codes, middle); err != nil {
			return false, err
		}
		for _, code := range codes {
			switch magnitude := math.Abs(float64(format.Decode(code))); {
			case magnitude > largestPlainMedian:
				large++
			case magnitude > 0:
				small++
			}
		}
	}
	return large > small, nil
}
