package checkpoint

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/half/half/internal/jsonedit"
	"github.com/half/half/internal/ospath"
	"github.com/half/half/safetensors"
)

const (
	configName      = "config.json"
	modelOptConfig  = "hf_quant_config.json"
	quantizationKey = "quantization_config"
)

// A config is what a model says of itself, beyond its tensors' names and shapes.
type config struct {
	text jsonedit.Object // of config.json; nil without one
	err  error           // why that cannot be read

	modelType   string // as JSON
	isQuantised bool
	groups      []tileGroup
	groupSize   int   // MLX's
	refusal     error // of every quantised weight

	tensors     []*tensor
	comfyLayers map[string]comfyMarker
}

// A tileGroup is a size of tile, and the layers that have it: names, classes, or patterns.
type tileGroup struct {
	tile
	targets  []string
	patterns []*regexp.Regexp
}

// quantization is the union of the exporters' settings that bear on values.
type quantization struct {
	BlockSize  []int                      `json:"weight_block_size"`
	GroupSize  int                        `json:"group_size"`
	Transforms map[string]json.RawMessage `json:"transform_config"`
	Groups     map[string]struct {
		Targets []string `json:"targets"`
		Weights struct {
			BlockStructure json.RawMessage `json:"block_structure"` // [128,128], or once "128x128"
			GroupSize      int             `json:"group_size"`
			Bits           int             `json:"num_bits"`
		} `json:"weights"`
	} `json:"config_groups"`
}

func readConfig(src *source) *config {
	c, path := new(config), src.beside(configName)
	c.readComfyMetadata(src)
	switch stat, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist) && !ospath.Exists(path):
		return c
	case err == nil && !stat.Mode().IsRegular():
		c.err = errors.New("it is not a regular file")
	default:
		c.text, c.err = os.ReadFile(path)
	}
	if c.err = cmp.Or(c.err, c.text.Check()); c.err == nil {
		c.err = c.parse()
	}
	if c.err != nil {
		c.err = fmt.Errorf("%s cannot be read: %w", path, c.err)
	}
	return c
}

func (c *config) parse() error {
	c.modelType = string(c.text.Get("model_type"))
	for _, text := range []jsonedit.Object{c.text.Get(quantizationKey), c.text.Get("text_config").Get(quantizationKey), c.text.Get("compression_config"), c.text.Get("quantization")} {
		if len(text) == 0 || text[0] != '{' {
			continue
		}
		var q quantization
		if c.isQuantised = true; json.Unmarshal(text.Standard(), &q) != nil {
			return errors.New("its quantisation has a setting of the wrong type")
		}
		if c.groupSize = min(q.GroupSize, 1<<16); len(q.Transforms) > 0 {
			c.refusal = unsupported("the model's weights are rotated: its config has a transform_config")
		}
		err := c.addGroup(q.BlockSize, nil)
		for _, name := range slices.Sorted(maps.Keys(q.Groups)) {
			g, size := q.Groups[name], make([]int, 2)
			text := strings.NewReplacer(`"`, "", "x", ",", "[", "", "]", "").Replace(strings.Join(strings.Fields(string(g.Weights.BlockStructure)), ""))
			if _, unread := fmt.Sscanf(text, "%d,%d", &size[0], &size[1]); unread == nil {
				err = cmp.Or(err, c.addGroup(size, g.Targets))
			} else if g.Weights.GroupSize > 0 && g.Weights.Bits == 8 {
				err = cmp.Or(err, c.addGroup([]int{1, g.Weights.GroupSize}, g.Targets))
			}
		}
		return err
	}
	return nil
}

func (c *config) addGroup(size []int, targets []string) error {
	if size == nil {
		return nil
	}
	if len(size) != 2 || min(size[0], size[1]) < 1 {
		return fmt.Errorf("%.50s is not a size of tile", fmt.Sprint(size))
	}
	g := tileGroup{tile: tile{size[0], size[1]}, targets: targets}
	for _, target := range targets {
		if text, is := strings.CutPrefix(target, "re:"); is {
			// One that only Python takes leaves the choice to the shapes.
			if pattern, err := regexp.Compile("^(?:" + text + ")"); err == nil {
				g.patterns = append(g.patterns, pattern)
			}
		}
	}
	c.groups = append(c.groups, g)
	return nil
}

// tilesFor returns the sizes that a weight's tiles may have.
func (c *config) tilesFor(weight string) ([]tile, error) {
	var ofClass, all []tile
	module, _ := splitName(weight)
	layer := withoutDot(module)
	for _, g := range c.groups {
		if slices.Contains(g.targets, layer) || slices.ContainsFunc(g.patterns, func(p *regexp.Regexp) bool { return p.MatchString(layer) }) {
			return []tile{g.tile}, c.err
		}
		if slices.Contains(g.targets, "Linear") {
			ofClass = append(ofClass, g.tile)
		}
		all = append(all, g.tile)
	}
	switch {
	case len(ofClass) > 0:
		return ofClass, c.err
	case len(all) > 0:
		return all, c.err
	}
	return []tile{{128, 128}}, c.err
}

var torchNames = map[safetensors.DType]string{safetensors.BF16: `"bfloat16"`, safetensors.F16: `"float16"`, safetensors.F32: `"float32"`}

// inEachConfig changes a config, and those of its parts, such as text_config.
func inEachConfig(text jsonedit.Object, change func(jsonedit.Object) jsonedit.Object) jsonedit.Object {
	return change(text).Map(func(name string, value jsonedit.Object) jsonedit.Object {
		if strings.HasSuffix(name, "_config") && name != quantizationKey {
			return change(value)
		}
		return value
	})
}

func withDType(text jsonedit.Object, dtype safetensors.DType) jsonedit.Object {
	return inEachConfig(text, func(o jsonedit.Object) jsonedit.Object {
		return o.Map(func(name string, value jsonedit.Object) jsonedit.Object {
			if (name == "dtype" || name == "torch_dtype") && value[0] == '"' {
				return jsonedit.Object(torchNames[dtype])
			}
			return value
		})
	})
}

func withoutQuantization(text jsonedit.Object) jsonedit.Object {
	return inEachConfig(text, func(o jsonedit.Object) jsonedit.Object {
		return o.Without(quantizationKey, "compression_config", "quantization")
	})
}
