package folder

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// requireSplits checks that a rule is true of each name in one list, and false of each in another.
func requireSplits(t *testing.T, rule func(string) bool, yes, no string) {
	t.Helper()
	for name := range strings.FieldsSeq(yes) {
		assert.True(t, rule(name), name)
	}
	for name := range strings.FieldsSeq(no) {
		assert.False(t, rule(name), name)
	}
}

func TestStems(t *testing.T) {
	requireSplits(t, func(name string) bool { return stemOf(name) == "model" },
		"model.safetensors model.safetensors.index.json model-00001-of-00002.safetensors model.index.json",
		"model.fp16.safetensors model.safetensors.index.fp16.json adapter_model.safetensors model-mtp.safetensors model.onnx")
}

func TestWhatHoldsWeights(t *testing.T) {
	requireSplits(t, holdsWeights,
		"a.safetensors pytorch_model.bin pytorch_model.bin.index.json x.GGUF model.onnx_data spk_dict.pt onnx/model.onnx",
		"tokenizer.bin vocab.bin training_args.bin optimizer.pt config.json tokenizer.model README.md")
}

func TestCopiesOfAModel(t *testing.T) {
	requireSplits(t, func(name string) bool { return isCopyOfModel(name, "flux") },
		`pytorch_model.bin pytorch_model-00001-of-00002.bin pytorch_model.bin.index.json tf_model.h5 flax_model.msgpack
		model.onnx model_fp16.onnx model.fp16.safetensors consolidated.safetensors consolidated.00.pth llama-Q4_K.gguf
		original/consolidated.00.pth onnx/decoder.onnx flux.ckpt flux-00001-of-00002.bin`,
		`spk_dict.pt speech_tokenizer/model.safetensors 2_Dense/pytorch_model.bin mtp.safetensors adapter_model.safetensors
		colbert_linear.pt campplus.onnx tokenizer.bin original/tokenizer.bin original/params.json model.py flux_vae.pt`)
}

func TestWhatTrainingLeaves(t *testing.T) {
	requireSplits(t, isFromTraining,
		`checkpoint-40 global_step100 wandb runs logs optimizer.pt optimizer_0.bin scheduler.pt rng_state_3.pth trainer_state.json
		training_args.bin train.log events.out.tfevents.1.host zero_pp_rank_0_optim_states.pt`,
		"scheduler scheduler_config.json checkpoint.py checkpoints optimizer.py runs.md catalog logo.png")
}

func TestWhatALoaderTakes(t *testing.T) {
	requireSplits(t, func(name string) bool { return isLoadedWith(name, usualStem) },
		`config.json generation_config.json hf_quant_config.json tokenizer.json tokenizer_config.json tokenizer.model vocab.txt
		merges.txt cl100k.tiktoken chat_template.jinja additional_chat_templates/tools.jinja`,
		"README.md adapter_config.json params.json sub/config.json my_config.json notes.txt")
	requireSplits(t, func(name string) bool { return isLoadedWith(name, adapterStem) }, "adapter_config.json", "config.json tokenizer.json")
	requireSplits(t, func(name string) bool { return isLoadedWith(name, "consolidated") }, "params.json tekken.json", "README.md")
}

func TestHiddenNames(t *testing.T) {
	requireSplits(t, isHidden, ".env .git .cache ._model.safetensors", ".gitattributes env a.b")
}
