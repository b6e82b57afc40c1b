"""Checks that transformers loads what the half command writes, with the same values.

Usage: check.py HALF [KIND...]

HALF is the command's binary. It needs torch, transformers, accelerate and
compressed-tensors, and no network: it makes its own small model.
"""

import subprocess
import sys
import tempfile

import torch
from transformers import AutoModelForCausalLM, LlamaConfig, LlamaForCausalLM

KINDS = ["convert", "fp8", "fp8-block", "mxfp8", "mxfp4", "nvfp4"]
TOKENS = torch.arange(32)[None]


def logits(folder):
    model, info = AutoModelForCausalLM.from_pretrained(folder, dtype="auto", output_loading_info=True)
    assert not any(info.values()), info
    with torch.no_grad():
        return model(TOKENS).logits.float()


def distance(got, want):
    return float((got - want).norm() / want.norm())


def check(half, root, kind):
    source, out, plain = f"{root}/source", f"{root}/{kind}", f"{root}/{kind}-plain"
    command = ["convert", "-to", "f32"] if kind == "convert" else ["quantize", "-to", kind]
    subprocess.run([half, *command, source, out], check=True, capture_output=True)
    subprocess.run([half, "dequantize", out, plain], check=True, capture_output=True)
    got = logits(out)
    from_plain, from_source = distance(got, logits(plain)), distance(got, logits(source))
    print(f"{kind}: logits are {from_plain:.4f} from the dequantised model's, and {from_source:.4f} from the source's")
    # BF16 arithmetic alone moves them by about 0.01. FP4 moves them by 0.2, and a lost scale by 1.
    assert from_plain < 0.02 and from_source < 0.4


def main(half, *kinds):
    torch.manual_seed(1)
    config = LlamaConfig(vocab_size=256, hidden_size=256, intermediate_size=512, num_hidden_layers=2, num_attention_heads=4)
    with tempfile.TemporaryDirectory() as root:
        LlamaForCausalLM(config).to(torch.bfloat16).save_pretrained(f"{root}/source", max_shard_size="1MB")
        for kind in kinds or KINDS:
            check(half, root, kind)


main(*sys.argv[1:])
