package rewrite

import (
	"cmp"
	"fmt"
	"slices"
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
		all = append(all, fmt.Sprintf("most of the model's bytes (%.0f%%) stay wide; the largest part is %s",
			100*wide/(wide+narrowed), c.largestWidePart()))
	}
	return all
}

func valuesIn(tensors []values.Tensor) (total float64) {
	for _, t := range tensors {
		total += float64(t.Len())
	}
	return total
}

// largestWidePart names the tensors that stay wide for the reason that accounts for the most values, and gives that reason.
func (c *choice) largestWidePart() string {
	reasons := map[string]string{}
	for _, m := range c.matrices {
		reasons[m.Name] = m.why
	}
	parts, most := map[string][]values.Tensor{}, ""
	sizes := map[string]int64{}
	for _, t := range c.wide {
		reason := cmp.Or(reasons[t.Name], "it is no matrix")
		parts[reason] = append(parts[reason], t)
		sizes[reason] += t.Len()
		if sizes[reason] > sizes[most] {
			most = reason
		}
	}
	largest := slices.MaxFunc(parts[most], func(a, b values.Tensor) int { return cmp.Compare(a.Len(), b.Len()) })
	if others := len(parts[most]) - 1; others > 0 {
		return fmt.Sprintf("%s and %d more, since %s", largest.Name, others, most)
	}
	return largest.Name + ", since " + most
}
