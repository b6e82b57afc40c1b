package rewrite

import (
	"fmt"
	"strings"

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
	return all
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
