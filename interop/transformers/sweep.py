"""Quantises a tiny random model of each of transformers' architectures, and loads the result.

A result is right if the loader reports no key, and gives the weights and outputs that
it gives for `half dequantize` of the same folder. The status is 1 if any is wrong.
It needs torch, transformers 5.17, accelerate and compressed-tensors 0.18, and no network.
"""

import argparse
import collections
import os
import shutil
import signal
import sys
import tempfile
import warnings
from pathlib import Path
from types import FrameType

os.environ.update(HF_HUB_OFFLINE="1", TQDM_DISABLE="1", COMPRESSED_TENSORS_LOG_DISABLED="true")
warnings.simplefilter("ignore")

import torch
import transformers

from models import Factory, Loaded
from verdict import judge

SECONDS_TO_BUILD = 15
WORDS = ("right", "WRONG", "for another loader", "refused", "not built")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("half", help="the command's binary")
    parser.add_argument("kinds", nargs="*", help="model types (default: all)")
    parser.add_argument("--to", default="fp8,mxfp8,mxfp4,nvfp4", help="schemes; fp8-block needs --scale 2 --inner 128")
    parser.add_argument("--auto", default="CausalLM", help="which AutoModelFor... classes load them, or all")
    parser.add_argument("--keep", help="a -keep pattern")
    parser.add_argument("--inner", type=int, default=64, help="the MLP's width; 72 is not whole blocks")
    parser.add_argument("--scale", type=int, default=1, help="what the other widths are multiplied by")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the random models from run to run")
    return parser.parse_args()


def give_up(_signal: int, _frame: FrameType | None) -> None:
    raise TimeoutError


def build(factory: Factory, kind: str, folder: Path) -> Loaded | None:
    """Some architectures do not shrink, or want other inputs. An empty folder remembers that."""
    is_known = folder.exists()
    if is_known and not any(folder.iterdir()):
        return None
    signal.alarm(SECONDS_TO_BUILD)
    try:
        if not is_known:
            factory.make(kind, folder)
        loaded = factory.load(folder)
        # A model that does not load its own weights gets new random ones each time.
        if loaded.output.isfinite().all() and torch.equal(loaded.output, factory.load(folder).output):
            return loaded
    except Exception:
        pass
    finally:
        signal.alarm(0)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return None


def sweep(arguments: argparse.Namespace, factory: Factory, cache: Path) -> collections.Counter[str]:
    command = [arguments.half] + (["-keep", arguments.keep] if arguments.keep else [])
    counts: collections.Counter[str] = collections.Counter()
    shares = []
    for kind in arguments.kinds or factory.kinds():
        source = cache / f"{factory.task}-{factory.inner}-{factory.scale}" / kind
        usual = build(factory, kind, source)
        if usual is None:
            counts["not built"] += 1
            continue
        for scheme in arguments.to.split(","):
            with tempfile.TemporaryDirectory() as scratch:
                verdict = judge(command, scheme, factory, source, Path(scratch), usual)
            counts[verdict.word] += 1
            if verdict.word == "right":
                shares.append(verdict.share)
            else:
                print(kind, scheme, verdict.word, " ".join(verdict.why.split())[:200], flush=True)
    tally = ", ".join(f"{counts[word]} {word}" for word in WORDS)
    share = sum(shares) / max(len(shares), 1)
    print(f"{factory.task}: {tally}; the right ones have {share:.0%} of their values quantised", flush=True)
    return counts


def main() -> int:
    arguments = parse_arguments()
    transformers.logging.set_verbosity(transformers.logging.CRITICAL)
    transformers.logging.disable_progress_bar()
    torch.set_num_threads(1)
    signal.signal(signal.SIGALRM, give_up)
    tasks = arguments.auto.split(",")
    if arguments.auto == "all":
        tasks = [name.removeprefix("AutoModelFor") for name in dir(transformers) if name.startswith("AutoModelFor")]
    total: collections.Counter[str] = collections.Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for task in tasks:
            total += sweep(arguments, Factory(task, arguments.inner, arguments.scale), arguments.cache or Path(scratch))
    print("in all:", ", ".join(f"{total[word]} {word}" for word in WORDS))
    return int(total["WRONG"] > 0 or total["right"] == 0)


if __name__ == "__main__":
    sys.exit(main())
