#!/usr/bin/env python3
"""Times PyTorch on the cases of `ingot-bench --nn`, by the method of peers.py."""

import argparse
import contextlib
import fcntl
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from peers import Torch, time_calls
from torch.nn import functional
from workloads import Array, Run

aten = torch.ops.aten
Shape = tuple[int, ...]


@dataclass
class Layer:
    """As in nn.hpp: `run` takes inputs of these shapes, then what `saved` makes of them."""

    run: Run
    shapes: list[Shape]
    saved: Callable[..., tuple[Array, ...]] = lambda *_: ()
    # False where torch.compile would only call the library that eager PyTorch does.
    compiles: bool = True


ROW, ROWS = (4096,), (32768, 4096)
LAYERS: dict[str, Layer] = {
    "softmax": Layer(lambda x: functional.softmax(x, -1), [ROWS]),
}


@contextlib.contextmanager
def turn(lock: Path | None) -> Iterator[None]:
    """Keeps other processes that name the same file off the device."""
    with contextlib.ExitStack() as stack:
        if lock:
            fcntl.flock(stack.enter_context(lock.open("w")), fcntl.LOCK_EX)
        yield


def cases(parts: list[str]) -> Iterator[tuple[str, Layer, str]]:
    for name, layer in LAYERS.items():
        for dtype in ("float16", "float32"):
            if not parts or any(part in f"{name}/{dtype}" for part in parts):
                yield f"{name}/{dtype}", layer, dtype


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=["torch", "torch-compile"])
    parser.add_argument("parts", nargs="*", help="run the cases whose names contain any of these")
    parser.add_argument("--lock", type=Path, help="take turns to time with others, by this file")
    arguments = parser.parse_args()

    # Ingot multiplies float32 in full precision.
    torch.backends.cudnn.allow_tf32 = False
    peer = Torch("cuda", compiled=arguments.peer == "torch-compile")
    for name, layer, dtype in cases(arguments.parts):
        if peer.compiled and not layer.compiles:
            continue
        try:
            with turn(arguments.lock):
                inputs = [peer.make("normal", shape, dtype) for shape in layer.shapes]
                inputs += layer.saved(*inputs)
                peer.wait(inputs)
            call = torch.compile(layer.run, dynamic=False) if peer.compiled else layer.run
            peer.wait(call(*inputs))
            with turn(arguments.lock):
                figures = time_calls(peer, call, inputs, state=0)
        except Exception as error:  # a peer that cannot run a case is a result too
            figures = {"error": repr(error)[:200]}
        line = {"peer": arguments.peer, "device": "cuda", "workload": name, **figures}
        print(json.dumps(line), flush=True)


if __name__ == "__main__":
    main()
