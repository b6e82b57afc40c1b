package rewrite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/half/half/checkpoint/internal/convention"
	"github.com/half/half/checkpoint/internal/family"
	"github.com/half/half/checkpoint/internal/values"
)

// notices says what the user would not expect of the result.
func (c *choice) notices() (all []string) {
	if n := len(c.sparedByFusing); n > 0 {
		const most = 8
		names := c.sparedByFusing[:min(n, most):min(n, most)]
		if n > most {
			names = append(names, "and more")
		}
		all = append(all, "layers that are fused at load are all quantised or all wide, so these stay wide too: "+
			strings.Join(names, ", "))
	}
	if wide, narrowed := valuesIn(c.wide), valuesIn(c.quantised); wide > narrowed {
		all = append(all, fmt.Sprintf("most of the model's bytes (%.0f%%) stay wide; the largest part, since %s",
			100*wide/(wide+narrowed), c.weightiestReason()))
	}
	return append(all, c.loaderNotices()...)
}

func valuesIn(tensors []values.Tensor) (total float64) {
	for _, t := range tensors {
		total += float64(t.Len())
	}
	return total
}

func (c *choice) weightiestReason() string {
	reason := "it is no matrix"
	sizes := map[string]int64{}
	for _, m := range c.matrices {
		if m.why == "" {
			continue
		}
		sizes[m.why] += m.Len()
		if sizes[m.why] > sizes[reason] {
			reason = m.why
		}
	}
	return reason
}

// loaderNotices names the loaders that misread the result, which is right all the same.
func (c *choice) loaderNotices() (all []string) {
	hasExperts := c.quantisesExperts()
	hasStacks := slices.ContainsFunc(c.quantised, func(t values.Tensor) bool { return len(t.Shape) > 2 })
	switch c.scheme {
	case convention.NVFP4, convention.MXFP8:
		if hasExperts && !c.mustSeparate() {
			all = append(all, "transformers 5.17 misreads experts in "+c.scheme.Name+
				"; it loads them in fp8, fp8-block and mxfp4")
		}
	case convention.FP8:
		if hasExperts {
			all = append(all, "vLLM does not load experts in fp8; it wants fp8-block for them")
		}
	case convention.FP8Block:
		if hasStacks || c.family.Quirks.Has(family.FailsOnCPU) {
			all = append(all, "without a GPU, transformers 5.17 misreads this model in fp8-block; it loads mxfp8 anywhere")
		}
		if c.family.Quirks.Has(family.FailsOnGPU) {
			all = append(all, "on a GPU, transformers 5.17 misreads "+c.family.Type+" in fp8-block; it loads fp8 anywhere")
		}
	}
	return all
}
