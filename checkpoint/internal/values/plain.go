package values

import (
	"slices"
	"strconv"
	"strings"

	"github.com/half/half/checkpoint/internal/convention"
	"github.com/half/half/checkpoint/internal/family"
	"github.com/half/half/checkpoint/internal/fault"
	"github.com/half/half/internal/pieces"
)

// Check says why a weight's values cannot be had. It reads any zero point.
func Check(w *convention.Weight) error {
	if w.Err != nil || w.Layout == nil || w.Layout.Zero == nil {
		return w.Err
	}
	notZero := fault.Unsupported("its zero point %.200q is not all zero", w.Layout.Zero.Name)
	if !w.Layout.Zero.Facts().IsReal() {
		return notZero
	}
	var r Reader
	zero := Of(convention.AsStored(w.Layout.Zero))
	for at, n := range pieces.Of(0, zero.Len()) {
		values, err := r.Doubles(zero, at, n)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(values, func(x float64) bool { return x != 0 }) {
			return notZero
		}
	}
	return nil
}

// Plain returns the tensors of the unquantised model, sorted by name. It fails if
// any weight's values cannot be had.
func Plain(m *convention.Model) ([]Tensor, error) {
	all := make([]Tensor, len(m.Weights))
	for i, w := range m.Weights {
		if err := Check(w); err != nil {
			return nil, fault.InTensor(w.Name, err)
		}
		all[i] = PlainOf(w)
	}
	if m.Config.Family.Experts.Has(family.SeparateIfCompressed) && m.Config.IsQuantised {
		all = restack(all)
	}
	return all, m.Config.Refusal()
}

// stackedLayers has, for each stack of experts, the layers that lie one below another in each matrix.
var stackedLayers = map[string][]string{
	"gate_up_proj": {"gate_proj", "up_proj"},
	"up_proj":      {"up_proj"},
	"down_proj":    {"down_proj"},
}

func expertName(module string, expert int, layer string) string {
	return module + "." + strconv.Itoa(expert) + "." + layer + ".weight"
}

// Separate returns a layer for each expert of a stack, or nil if its rows cannot be shared out.
func Separate(stack Tensor) (layers []Tensor) {
	dot := strings.LastIndexByte(stack.Name, '.')
	names := stackedLayers[stack.Name[dot+1:]]
	rows := stack.Shape[1] / len(names)
	if stack.Shape[1]%len(names) != 0 || stack.Len() == 0 {
		return nil
	}
	for expert := range stack.Shape[0] {
		for i, name := range names {
			layers = append(layers, stack.Rows(expertName(stack.Name[:dot], expert, name), expert, i*rows, rows))
		}
	}
	return layers
}

// restack joins each module's separate experts into stacks of [experts, in, out].
func restack(all []Tensor) []Tensor {
	byName := map[string]Tensor{}
	var modules []string
	for _, t := range all {
		layer, _ := family.LayerOf(t.Name)
		if module, _, _, isExpert := family.SplitExpert(layer); isExpert {
			byName[t.Name] = t
			modules = append(modules, module)
		}
	}
	isJoined := map[string]bool{}
	for _, module := range slices.Compact(modules) {
		for _, leaf := range []string{"gate_up_proj", "down_proj"} {
			parts := partsOf(byName, module, stackedLayers[leaf])
			if parts == nil {
				continue
			}
			for _, part := range parts {
				isJoined[part.Name] = true
			}
			all = append(all, Stack(module+"."+leaf, parts, len(stackedLayers[leaf])).Turned())
		}
	}
	all = slices.DeleteFunc(all, func(t Tensor) bool { return isJoined[t.Name] })
	slices.SortFunc(all, func(a, b Tensor) int { return strings.Compare(a.Name, b.Name) })
	return all
}

// partsOf returns the layers of experts 0, 1 and so on, or nil unless they are floating matrices of one shape.
func partsOf(byName map[string]Tensor, module string, layers []string) (parts []Tensor) {
	for expert := 0; byName[expertName(module, expert, layers[0])].Weight != nil; expert++ {
		for _, layer := range layers {
			part := byName[expertName(module, expert, layer)]
			if len(part.Shape) != 2 || !part.Weight.IsFloat() || parts != nil && !slices.Equal(part.Shape, parts[0].Shape) {
				return nil
			}
			parts = append(parts, part)
		}
	}
	return parts
}
