"""Times PyTorch on gpucheck's rows. It takes a side and a device, and prints each name and its calls a second."""

import sys
import time
from collections.abc import Callable

import torch

SIDE, DEVICE = int(sys.argv[1]), torch.device(sys.argv[2])


def row(name: str, call: Callable[[], torch.Tensor]) -> None:
    """The best of the batches, which double until one is long enough to time, as in gpucheck."""
    best, calls, took = 0.0, 1, 0.0
    while took < 0.05 or calls <= 2:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        if DEVICE.type == "cuda":
            torch.cuda.synchronize(DEVICE)
        took = time.perf_counter() - start
        best = max(best, calls / took)
        calls *= 2
    print(f"{name}\t{best}")


floats = torch.randn(SIDE, SIDE, device=DEVICE)
typed = {"float32": floats, "BF16": floats.bfloat16(), "Half": floats.half(), "E4M3FN": floats.to(torch.float8_e4m3fn)}
for source_name, source in typed.items():
    for target_name, target in typed.items():
        if source is not target:
            row(f"{source_name} to {target_name}", lambda: target.copy_(source))

host = floats.cpu().clone()
row("Upload", lambda: floats.copy_(host))
row("Download", lambda: host.copy_(floats))
operand, product = host.bfloat16(), host.bfloat16()
row("GemmHost", lambda: product.copy_(operand.to(DEVICE) @ operand.to(DEVICE).T))
