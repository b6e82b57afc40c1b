package folder

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/half/half/checkpoint/internal/source"
)

// This file has all that the package concludes from a file's name. A name may keep a file
// from being copied, or stop a run. It is never the reason why one is removed.

// The stems that loaders look for.
const (
	usualStem     = "model"
	diffusersStem = "diffusion_pytorch_model"
	adapterStem   = "adapter_model"
)

var (
	shardNumber = regexp.MustCompile(`-\d+-of-\d+`)
	notOfStem   = regexp.MustCompile(shardNumber.String() + `|\.safetensors|\.index|\.json$`)
)

// stemOf returns what the files of one checkpoint have in common. It is "model" for model.safetensors,
// for its index and for its shards, and "model.fp16" for those of that variant.
func stemOf(name string) string { return notOfStem.ReplaceAllString(name, "") }

var weightsFile = regexp.MustCompile(`(?i)` +
	`\.(safetensors|bin|pth?|ckpt|h5|keras|msgpack|gg(uf|ml)|onnx([._]data)?|ot|tflite|np[yz]|nemo)` +
	`(\.[^.]+\.index\.json|\.index(\.[^.]+)?\.json)?$`)

// holdsWeights reports whether a name is that of weights in any framework's format, or of an index of them.
func holdsWeights(name string) bool {
	base := path.Base(name)
	isTokenizers := strings.HasPrefix(base, "token") || strings.HasPrefix(base, "vocab") // as llama2.c's tokenizer.bin is
	return weightsFile.MatchString(base) && !isTokenizers && !isFromTraining(base)
}

var (
	// wholeModel matches the names that frameworks give to all of a model's weights, with any shard number and variant.
	wholeModel = regexp.MustCompile(`(?i)` +
		`^((pytorch|tf|flax|rust|openvino|diffusion_pytorch|diffusion_flax)_model|model|consolidated|weights)` +
		`(-\d+-of-\d+|_(fp|bf|int|uint|q)\w*)?\.|\.gguf$`)

	// exportFolders hold the model again, for another runtime.
	exportFolders = []string{"original", "onnx", "openvino", "coreml", "metal", "mlx", "gguf"}
)

// isCopyOfModel reports whether a path in a model's folder has the model's own weights again, where the
// model's files have the given stem. Other weights, such as a speech tokenizer's, are a part that a loader may need.
func isCopyOfModel(name, stem string) bool {
	if !holdsWeights(name) {
		return false
	}
	if top, _, isInFolder := strings.Cut(name, "/"); isInFolder {
		return slices.Contains(exportFolders, top)
	}
	return wholeModel.MatchString(name) || strings.HasPrefix(shardNumber.ReplaceAllString(name, ""), stem+".")
}

var fromTraining = regexp.MustCompile(`^(` +
	`checkpoint[-_]\d+|global_step_?\d+|wandb|runs|mlruns|logs|lightning_logs|tensorboard|` + // folders
	`optimizer([-_.].*)?\.(pth?|bin|safetensors)|(scheduler|scaler)\.(pth?|bin)|.*_optim_states\.pt|` + // the optimiser's state
	`rng_state.*\.pth|random_states.*\.pkl|training_args\.bin|trainer_state\.json|` + // the trainer's
	`.*\.log|trainer_log\.jsonl|events\.out\.tfevents\..*)$`)

// isFromTraining reports whether the last element of a path is one that a training run leaves beside its model.
func isFromTraining(base string) bool { return fromTraining.MatchString(base) }

// isHidden reports whether a name is one that listings hide, apart from the file that tells Git which of a model's are large.
func isHidden(base string) bool { return strings.HasPrefix(base, ".") && base != ".gitattributes" }

// templatesFolder is the one folder whose files a loader takes without being told their names.
const templatesFolder = "additional_chat_templates"

var loaderFile = regexp.MustCompile(`^(` +
	`(generation_|hf_quant_|quant_|quantize_|(video_)?preprocessor_|processor_|tokenizer_)?config\.json|` +
	`(tokenizer|tekken|special_tokens_map|added_tokens|vocab|chat_template|modules)\.json|` +
	`(vocab|merges)\.txt|(tokenizer|spiece|sentencepiece(\.bpe)?)\.model(\.v\d+\w*)?|.*\.tiktoken|` +
	`chat_template\.jinja|` + templatesFolder + `/.*\.jinja)$`)

// isLoadedWith reports whether a loader takes the file at a path in a folder for part of
// the checkpoint of a stem there: a config, a tokenizer's file or a chat template.
func isLoadedWith(name, stem string) bool {
	if stem == adapterStem {
		return name == "adapter_config.json" // The rest are those of the model that it adapts.
	}
	return loaderFile.MatchString(name) || name == source.ParamsName && strings.HasPrefix(stem, source.MistralStem)
}
