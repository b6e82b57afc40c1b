"""Judges what transformers makes of one quantised model."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

import safetensors.torch
import torch
import transformers
from transformers.conversion_mapping import get_model_conversion_mapping
from transformers.core_model_loading import WeightConverter, WeightRenaming, rename_source_key
from transformers.quantizers import AutoHfQuantizer

from models import Factory, Loaded

# BF16 arithmetic alone moves a weight by 0.004, and an output by 0.01. A lost scale moves them by 1 or more.
WEIGHT_TOLERANCE = 0.015
OUTPUT_TOLERANCE = 0.03


@dataclass(frozen=True)
class Verdict:
    """The word is right, WRONG, refused, or "for another loader".

    The last is a model that the command writes only under -for, or one on which
    transformers fails with an error, as the command said that it would.
    """

    word: str
    why: str = ""
    share: float = 0  # of the values that are quantised


def distance(got: torch.Tensor, want: torch.Tensor) -> float:
    return ((got.float() - want.float()).norm() / (want.float().norm() + 1e-30)).item()


def tensors_in(folder: Path) -> dict[str, torch.Tensor]:
    return safetensors.torch.load_file(folder / "model.safetensors")


def wide_values(folder: Path) -> int:
    return sum(t.numel() for t in tensors_in(folder).values() if t.element_size() > 1)


def differences(got: Loaded, want: Loaded, usual_complaints: set[str]) -> list[str]:
    faults = sorted(got.complaints - usual_complaints)
    for name, weight in got.weights.items():
        right = want.weights.get(name)
        is_wide = weight.is_floating_point() and weight.element_size() > 1
        if is_wide and right is not None and weight.shape == right.shape:
            if not distance(weight, right) < WEIGHT_TOLERANCE:
                faults.append(f"{name} is off by {distance(weight, right):.3g}")
    if not distance(got.output, want.output) < OUTPUT_TOLERANCE:
        faults.append(f"the output is off by {distance(got.output, want.output):.3g}")
    return faults


def faults_on_a_gpu(factory: Factory, folder: Path) -> list[str]:
    """On a CPU, transformers dequantises fp8-block as it loads, which hides a wrong list of wide layers.

    So this builds the modules that a GPU would get, and holds their scales to those of the file.
    """
    config = transformers.AutoConfig.from_pretrained(folder)
    quantizer = AutoHfQuantizer.from_config(config.quantization_config, pre_quantized=True)
    with torch.device("meta"):
        model = factory.auto().from_config(config)
        weights = model.state_dict()
        conversions = get_model_conversion_mapping(model)
        quantizer._process_model_before_weight_loading(model)
    renamings = [each for each in conversions if isinstance(each, WeightRenaming)]
    converters = [each for each in conversions if isinstance(each, WeightConverter)]
    stored = set()
    for name in tensors_in(folder):
        if name.endswith("_scale_inv"):
            weight = name.removesuffix("_scale_inv")
            stored.add(rename_source_key(weight, renamings, converters, model.base_model_prefix, weights)[0])
    wanted = {name.removesuffix("_scale_inv") for name in model.state_dict() if name.endswith("_scale_inv")}
    return [f"on a GPU, {name} {'lacks' if name in wanted else 'loses'} its scale" for name in sorted(stored ^ wanted)]


def judge(command: list[str], scheme: str, factory: Factory, source: Path, scratch: Path, usual: Loaded) -> Verdict:
    """command is the binary, and then the flags for quantize."""
    half, *flags = command
    out, plain = scratch / scheme, scratch / f"{scheme}-plain"
    said = subprocess.run([half, "quantize", "-to", scheme, *flags, source, out], capture_output=True, text=True)
    if said.returncode:
        if said.returncode != 1 or out.exists():
            return Verdict("WRONG", said.stderr)
        return Verdict("for another loader" if "-for " in said.stderr else "refused", said.stderr)
    try:
        subprocess.run([half, "dequantize", out, plain], capture_output=True, check=True)
        want = factory.load(plain)
        lost = sorted(want.complaints - usual.complaints)
        if lost:
            return Verdict("WRONG", f"the dequantised copy has {lost[0]}")
        faults = differences(factory.load(out), want, usual.complaints)
        if scheme == "fp8-block":
            faults += faults_on_a_gpu(factory, out)
    except Exception as error:
        return Verdict("for another loader" if "transformers 5.17 cannot load" in said.stderr else "WRONG", repr(error))
    if faults:
        return Verdict("WRONG", "; ".join(faults[:2]))
    return Verdict("right", share=1 - wide_values(out) / wide_values(source))
