"""Tiny random models of transformers' architectures."""

import inspect
from dataclasses import dataclass
from pathlib import Path

import torch
import transformers

# A config's settings, by the value that each gets. The MLP's widths are apart, so that they can be odd.
MLP_WIDTHS = """intermediate_size ffn_dim ffn_hidden_size d_ff dff hidden_dim encoder_ffn_dim decoder_ffn_dim
    moe_intermediate_size expert_ffn_hidden_size dense_intermediate_size"""
WIDTHS = {
    128: "mamba_d_ssm",
    64: """vocab_size hidden_size n_embd d_model dim emb_dim embed_dim embedding_size word_embed_proj_dim
        out_hidden_size projection_dim max_position_embeddings n_positions max_target_positions
        shared_expert_intermediate_size shared_intermediate_size moe_shared_expert_intermediate_size
        vocab_size_per_layer_input index_head_dim""",
    32: """head_dim d_kv q_lora_rank kv_lora_rank qk_rope_head_dim qk_nope_head_dim v_head_dim
        hidden_size_per_layer_input linear_key_head_dim linear_value_head_dim mamba_d_head""",
    16: "rotary_dim mamba_d_state",
}
COUNTS = {
    8: "mamba_chunk_size chunk_size",
    4: "num_hidden_layers num_experts num_local_experts n_routed_experts moe_num_experts mamba_n_heads",
    2: """num_attention_heads n_head n_heads num_heads num_key_value_heads encoder_attention_heads
        decoder_attention_heads index_n_heads linear_num_key_heads linear_num_value_heads n_layer n_layers
        num_layers num_decoder_layers num_experts_per_tok moe_k moe_topk zero_expert_num eos_token_id""",
    1: """encoder_layers decoder_layers depth n_group topk_group first_k_dense_replace bos_token_id
        decoder_start_token_id""",
    0: "pad_token_id num_kv_shared_layers",
}
MOST_PARAMETERS = 6e6

type Setting = bool | int | float | str | list[Setting] | dict[str, Setting] | None


@dataclass(frozen=True)
class Loaded:
    """What a loader made of a folder."""

    output: torch.Tensor
    weights: dict[str, torch.Tensor]
    complaints: set[str]


@dataclass(frozen=True)
class Factory:
    """Makes and loads the models of one AutoModelFor... class."""

    task: str
    inner: int
    scale: int

    def kinds(self) -> list[str]:
        return list(self.auto()._model_mapping._model_mapping)

    def auto(self) -> type:
        return getattr(transformers, "AutoModelFor" + self.task)

    def sizes(self) -> dict[str, int]:
        widths = {name: size * self.scale for size, names in WIDTHS.items() for name in names.split()}
        counts = {name: count for count, names in COUNTS.items() for name in names.split()}
        return widths | counts | dict.fromkeys(MLP_WIDTHS.split(), self.inner)

    def shrink(self, settings: dict[str, Setting]) -> dict[str, Setting]:
        small: dict[str, Setting] = {}
        for name, size in self.sizes().items():
            if name in settings and not isinstance(settings[name], (list, tuple)):
                small[name] = size
        for name, part in settings.items():
            if isinstance(part, dict) and part.get("model_type"):
                small[name] = self.shrink(part) | {"model_type": part["model_type"]}
        return small

    def make(self, kind: str, folder: Path) -> None:
        usual = transformers.AutoConfig.for_model(kind).to_dict()
        config = transformers.AutoConfig.for_model(kind, **self.shrink(usual))
        with torch.device("meta"):
            count = sum(p.numel() for p in self.auto().from_config(config).parameters())
        if count >= MOST_PARAMETERS * self.scale:
            raise ValueError(f"{kind} does not shrink")
        torch.manual_seed(1)
        model = self.auto().from_config(config)
        for name, p in model.named_parameters():
            if p.ndim >= 2 and "A_log" not in name:
                p.data.normal_(0, 0.7 / p.shape[-1] ** 0.5)
        model.to(torch.bfloat16).save_pretrained(folder)

    def load(self, folder: Path) -> Loaded:
        model, report = self.auto().from_pretrained(folder, dtype="auto", output_loading_info=True)
        with torch.no_grad():
            output = model(**inputs_for(model))[0].float()
            if "input_activations" in str(getattr(model.config, "quantization_config", "")):
                # That showed that it runs with rounded inputs. The weights are judged without them.
                for module in model.modules():
                    module.quantization_enabled = False
                output = model(**inputs_for(model))[0].float()
        complaints = {f"{what}: {key}" for what, keys in report.items() for key in keys}
        return Loaded(output, model.state_dict(), complaints)


def inputs_for(model: transformers.PreTrainedModel) -> dict[str, torch.Tensor]:
    config = model.config
    tokens = torch.arange(3, 27)[None]
    inputs = {"decoder_input_ids": tokens} if config.is_encoder_decoder else {}
    if "input_ids" in inspect.signature(model.forward).parameters:
        inputs["input_ids"] = tokens
    elif model.main_input_name == "pixel_values":
        side = config.image_size
        inputs["pixel_values"] = torch.linspace(-1, 1, 3 * side * side).view(1, 3, side, side).bfloat16()
    else:
        inputs["input_features"] = torch.ones(1, config.num_mel_bins, 2 * config.max_source_positions).bfloat16()
    return inputs
