package convention

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/half/half/checkpoint/internal/family"
	"github.com/half/half/checkpoint/internal/fault"
	"github.com/half/half/checkpoint/internal/jsonedit"
	"github.com/half/half/checkpoint/internal/source"
)

// settingsKey is where a config, or a file's metadata, has its quantisation.
const settingsKey = "quantization_config"

// A Config is what a model says of itself, beyond its tensors' names and shapes.
type Config struct {
	Main, Params source.Document // config.json, and Mistral's params.json
	Family       *family.Family
	IsQuantised  bool

	unread  error // A document cannot be read, so anything may be in it.
	refusal error // The settings describe something that no exporter here reads.

	methods             []string // The config is silent if there are none.
	isInMetadata        bool
	isWrittenByQuantize bool
	scalesCache         bool
	groups              groups
	wide                layerSet
	groupSizes          map[string]int // MLX has one for each layer, and that of "" for the rest.

	comfyMarkers func() (map[string]comfyMarker, error)
}

// settings is the union of the exporters' settings that bear on values.
type settings struct {
	BlockSize []int                    `json:"weight_block_size"`
	GroupSize int                      `json:"group_size"`
	Groups    map[string]groupSettings `json:"config_groups"`
	Sparsity  struct {
		Format string `json:"format"`
	} `json:"sparsity_config"`

	Ignore       []string `json:"ignore"`
	NotConverted []string `json:"modules_to_not_convert"`
	Ignored      []string `json:"ignored_layers"`
	Excluded     []string `json:"exclude_modules"`
	Exclude      []string `json:"exclude"`
}

func readConfig(src *source.Source) *Config {
	c := &Config{
		Main:         source.ReadDocument(src.Dir(), source.ConfigName),
		Params:       source.ReadDocument(src.Dir(), source.ParamsName),
		groupSizes:   map[string]int{},
		comfyMarkers: sync.OnceValues(func() (map[string]comfyMarker, error) { return readComfyMarkers(src) }),
	}
	// Other programs have a params.json too.
	if c.Params.Err != nil && !strings.HasPrefix(filepath.Base(src.Entry), source.MistralStem) {
		c.Params = source.Document{Name: source.ParamsName}
	}
	c.readDocument(src, &c.Main)
	c.readDocument(src, &c.Params)
	for _, name := range SettingsFiles() {
		document := source.ReadDocument(src.Dir(), name)
		c.readDocument(src, &document)
	}
	c.readMetadata(src)
	c.Family = family.Of(c.Main.Text)
	return c
}

// SettingsFiles names the files that hold nothing but an exporter's settings.
func SettingsFiles() []string { return ofEvery(func(e *exporter) []string { return e.documents }) }

// readDocument sets the document's Err if its settings cannot be read.
func (c *Config) readDocument(src *source.Source, d *source.Document) {
	if d.Err == nil {
		for text := range settingsIn(d.Text) {
			if err := c.read(text); err != nil && d.Err == nil {
				d.Err = fmt.Errorf("%s cannot be read: %w", src.Beside(d.Name), err)
			}
		}
	}
	c.unread = cmp.Or(c.unread, d.Err)
}

func (c *Config) readMetadata(src *source.Source) {
	for _, shard := range src.Shards {
		text := jsonedit.Object(shard.Metadata()[settingsKey])
		if len(text) == 0 {
			continue
		}
		err := text.Check()
		if err == nil {
			err = c.read(text)
		}
		if err != nil {
			c.unread = cmp.Or(c.unread, fmt.Errorf("%s: the metadata %s cannot be read: %w", shard.Path, settingsKey, err))
		}
		c.isInMetadata = slices.Contains(modelOptMethods, methodOf(text))
		return
	}
}

// methodOf returns the quant_method of some settings, or the one that their keys show, or "".
func methodOf(text jsonedit.Object) (method string) {
	has := map[string]bool{}
	for key, value := range text.All() {
		if key == "quant_method" && json.Unmarshal(value, &method) != nil {
			return string(value)
		}
		for _, e := range exporters {
			if slices.Contains(e.keys, key) {
				has[key] = true
			}
		}
	}
	for _, e := range exporters {
		hasAll := len(e.keys) > 0 && !slices.ContainsFunc(e.keys, func(key string) bool { return !has[key] })
		if method == "" && hasAll {
			method = e.methods[0]
		}
	}
	return strings.ToLower(method)
}

// read takes in one object of settings.
func (c *Config) read(text jsonedit.Object) error {
	c.IsQuantised = true
	if method := methodOf(text); method != "" {
		c.methods = append(c.methods, method)
		if !slices.Contains(knownMethods, method) {
			c.refuse(fault.Unsupported("the config's quant_method %.50q is not known", method))
			return nil
		}
		c.checkWithExporter(method, text)
	}
	var s settings
	err := json.Unmarshal(text.Standard(), &s)
	if wrong, isWrong := errors.AsType[*json.UnmarshalTypeError](err); isWrong {
		return fmt.Errorf("its setting %s cannot be a JSON %s", wrong.Field, wrong.Value)
	}
	if format := s.Sparsity.Format; format != "" && format != "dense" {
		c.refuse(fault.Unsupported("the model's weights are sparse: its sparsity_config has the format %.50q", format))
	}
	c.groupSizes[""] = cmp.Or(s.GroupSize, c.groupSizes[""])
	c.readOtherKeys(text)
	c.isWrittenByQuantize = areSettingsOfQuantize(text)
	c.wide.addLoosely(slices.Concat(s.Ignore, s.NotConverted, s.Ignored, s.Excluded, s.Exclude))
	return cmp.Or(err, c.groups.add(&s))
}

func (c *Config) refuse(err error) { c.refusal = cmp.Or(c.refusal, err) }

func (c *Config) checkWithExporter(method string, text jsonedit.Object) {
	for _, e := range exporters {
		if e.checkSettings != nil && slices.Contains(e.methods, method) {
			c.refuse(e.checkSettings(text))
		}
	}
}

// readOtherKeys looks at the settings that have no fixed name.
func (c *Config) readOtherKeys(text jsonedit.Object) {
	for key, value := range text.All() {
		isOfLayer := strings.Contains(key, ".") || key == "lm_head"
		switch {
		case isOfLayer && value.IsObject():
			var own settings
			_ = json.Unmarshal(value, &own) // Without a size of its own, the layer's shapes decide.
			c.groupSizes[key] = own.GroupSize
		case isOfLayer || isUnset(value):
		case rotationWord.MatchString(key):
			c.refuse(fault.Unsupported("the model's weights are rotated: its config has a %.50s", key))
		case strings.HasPrefix(key, "kv_cache"):
			c.scalesCache = true
		}
	}
}

// isUnset is true of a value that Python takes as false.
func isUnset(value jsonedit.Object) bool {
	inside := bytes.Trim(value, "[]{} \t\r\n")
	return slices.Contains([]string{"", "null", "false", "0", `""`}, string(inside[:min(len(inside), len("false")+1)]))
}

// Err returns why no quantised weight of the model can be read, or nil.
func (c *Config) Err() error { return cmp.Or(c.unread, c.refusal) }

// Refusal is the part of Err that holds even for a model whose weights are all wide.
func (c *Config) Refusal() error { return c.refusal }

// checkAgrees passes every exporter if the config is silent.
func (c *Config) checkAgrees(e *exporter) error {
	isOurs := func(method string) bool { return slices.Contains(e.methods, method) }
	if len(c.methods) == 0 || slices.ContainsFunc(c.methods, isOurs) {
		return nil
	}
	return fault.Unsupported("it is stored as %s does, but the config's quant_method is %.50q", e.name, c.methods[0])
}

// claims reports whether the config says that a weight is quantised.
func (c *Config) claims(weight string, shape []int) (bool, error) {
	layer, isLayer := family.LayerOf(weight)
	isStack := family.IsStack(weight, shape)
	if !c.IsQuantised || !isStack && (!isLayer || len(shape) != 2) {
		return false, nil
	}
	if isStack {
		layer = source.ModuleName(weight)
	}
	isWide, err := c.wide.has(layer)
	if isWide || err != nil {
		return false, err
	}
	isNamed, isAnyLinear, err := c.groups.target(layer)
	switch {
	case isNamed || err != nil:
		return isNamed, err
	case slices.Contains(c.methods, gptOSSMethod):
		return isStack, nil
	case isStack:
		return len(c.groups.all) == 0 || !slices.Contains(c.methods, compressedTensors.methods[0]), nil
	}
	return isAnyLinear && c.Family.WhyNotLinear(layer) == "", nil
}
