package convention

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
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

	unread     error // A document cannot be read, so anything may be in it.
	refusal    error // The settings describe something that no exporter here reads.
	unknownKey error // They have a key that we do not know, which may say that FP8 has a scale.

	methods             []string // The config is silent if there are none.
	isInMetadata        bool     // The settings are ModelOpt's, in a file's metadata.
	hasReleasedSettings bool     // See released.go.
	scalesCache         bool     // Attention's cache is quantised, and so has scales.
	groups              groups
	wide                layerSet       // the layers that are not quantised
	converted           layerSet       // those that are, though they are not linear
	groupSizes          map[string]int // MLX has one for each layer, and that of "" for the rest.

	comfyMarkers func() (map[string]json.RawMessage, error)
}

// settings is the union of the exporters' settings that bear on values.
type settings struct {
	BlockSize []int                    `json:"weight_block_size"`
	GroupSize int                      `json:"group_size"`
	Groups    map[string]groupSettings `json:"config_groups"`
	Sparsity  struct {
		Format string `json:"format"`
	} `json:"sparsity_config"`

	Converted    []string `json:"modules_to_convert"`
	Ignore       []string `json:"ignore"`
	NotConverted []string `json:"modules_to_not_convert"`
	Ignored      []string `json:"ignored_layers"`
	Excluded     []string `json:"exclude_modules"`
	Exclude      []string `json:"exclude"`
}

// readConfig gathers what a model says of itself, from its configs and its files' metadata.
func readConfig(src *source.Source) *Config {
	c := &Config{
		Main:         src.Document(source.ConfigName),
		Params:       src.Document(source.ParamsName),
		groupSizes:   map[string]int{},
		comfyMarkers: sync.OnceValues(func() (map[string]json.RawMessage, error) { return readComfyMarkers(src) }),
	}
	// Other programs have a params.json too.
	if c.Params.Err != nil && !strings.HasPrefix(filepath.Base(src.Entry), source.MistralStem) {
		c.Params = source.Document{Name: source.ParamsName}
	}
	c.readDocument(src, &c.Main)
	c.readDocument(src, &c.Params)
	for _, name := range SettingsFiles() {
		document := src.Document(name)
		c.readDocument(src, &document)
	}
	c.readMetadata(src)
	c.Family = family.Of(c.Main.Text)
	return c
}

// SettingsFiles names the files that hold nothing but an exporter's settings.
func SettingsFiles() []string { return ofEvery(func(e *exporter) []string { return e.documents }) }

// readDocument takes in every object of settings in a document. It sets the document's Err if one cannot be read.
func (c *Config) readDocument(src *source.Source, d *source.Document) {
	if d.Err == nil {
		for _, text := range settingsIn(d.Text) {
			if err := c.read(text); err != nil && d.Err == nil {
				d.Err = fmt.Errorf("%s cannot be read: %w", src.Beside(d.Name), err)
			}
		}
	}
	c.unread = cmp.Or(c.unread, d.Err)
}

// readMetadata takes in the settings of the first shard that has any in its metadata.
func (c *Config) readMetadata(src *source.Source) {
	for _, shard := range src.Shards {
		text := jsonedit.Object(shard.Metadata[settingsKey])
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
	c.hasReleasedSettings = areReleasedSettings(text)
	c.converted.addLoosely(s.Converted)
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

// rotationWord matches the name of a setting or a tensor which says that inputs are rotated before a layer.
var rotationWord = regexp.MustCompile(`(?i)hadamard|rotat|transform([^e]|$)|(conv|qua)_?rot|spinquant`)

// knownKeys are the settings of the exporters that we read. None of them gives a scale to a layer that claims does not know of.
var knownKeys = strings.Fields(`
	quant_method version producer format fmt quantization_status global_compression_ratio sparsity_config config_groups
	activation_scheme activation_scale_ub weight_block_size scale_fmt dequantize store_dtype
	modules_to_convert modules_to_not_convert ignore ignored_layers exclude exclude_modules
	quant_algo group_size bits mode qformat_weight qscheme_act
	global_quant_config layer_quant_config layer_type_quant_config algo_config export quant_mode`)

// readOtherKeys looks at the settings that the struct has no field for: those of single layers, and those that we do not know.
func (c *Config) readOtherKeys(text jsonedit.Object) {
	for key, value := range text.All() {
		isOfLayer := strings.Contains(key, ".") || key == "lm_head"
		switch {
		case isOfLayer && value.IsObject():
			var own settings
			_ = json.Unmarshal(value, &own) // Without a size of its own, the layer's shapes decide.
			c.groupSizes[key] = own.GroupSize
		case isOfLayer || isUnset(value):
		case key == "transform_config" && isFoldedIntoWeights(value):
		case rotationWord.MatchString(key):
			c.refuse(fault.Unsupported("the model's weights are rotated: its config has a %.50s", key))
		case strings.HasPrefix(key, "kv_cache"):
			c.scalesCache = true
		case !slices.Contains(knownKeys, key) && c.unknownKey == nil:
			c.unknownKey = fault.Unsupported(
				"it is FP8 without a scale, and the config has the key %.50q, which is not known", key)
		}
	}
}

// isUnset reports whether a JSON value is one that Python takes as false: null, false, 0, or anything empty.
func isUnset(value jsonedit.Object) bool {
	inside := bytes.Trim(value, "[]{} \t\r\n")
	return slices.Contains([]string{"", "null", "false", "0", `""`}, string(inside[:min(len(inside), len("false")+1)]))
}

// Err returns why no quantised weight of the model can be read, or nil.
func (c *Config) Err() error { return cmp.Or(c.unread, c.refusal) }

// Refusal is the part of Err that holds even for a model whose weights are all wide.
func (c *Config) Refusal() error { return c.refusal }

// checkAgrees returns an error if the config names a method that is not the exporter's. A silent config agrees with all.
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
	if isConverted, err := c.converted.hasPart(layer); isConverted || err != nil {
		return isConverted && len(shape) >= 2, err
	}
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
