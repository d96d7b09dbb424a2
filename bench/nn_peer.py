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
from convolution_peer import convolution_layers
from peers import BATCH_SECONDS, Torch, time_calls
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
STEM, POOLED, CHANNELS = (64, 64, 112, 112), (64, 64, 56, 56), (64,)
FEATURES, MEANS = (64, 2048, 7, 7), (64, 2048, 1, 1)
# The window, the stride and the padding.
HALVING = ([3, 3], [2, 2], [1, 1])

# A backward form is given all that PyTorch's forward form saves for it.
LAYERS: dict[str, Layer] = {
    "softmax": Layer(lambda x: functional.softmax(x, -1), [ROWS]),
    "softmax_backward": Layer(
        lambda _x, g, y: aten._softmax_backward_data(g, y, -1, y.dtype),
        [ROWS, ROWS],
        lambda x, _g: (functional.softmax(x, -1),),
    ),
    "log_softmax": Layer(lambda x: functional.log_softmax(x, -1), [ROWS]),
    "log_softmax_backward": Layer(
        lambda _x, g, y: aten._log_softmax_backward_data(g, y, -1, y.dtype),
        [ROWS, ROWS],
        lambda x, _g: (functional.log_softmax(x, -1),),
    ),
    "layer_norm": Layer(lambda x, w, b: functional.layer_norm(x, ROW, w, b), [ROWS, ROW, ROW]),
    "layer_norm_backward": Layer(
        lambda x, w, b, g, mean, inverse: aten.native_layer_norm_backward(
            g, x, ROW, mean, inverse, w, b, [True] * 3
        ),
        [ROWS, ROW, ROW, ROWS],
        lambda x, w, b, _g: aten.native_layer_norm(x, ROW, w, b, 1e-5)[1:],
    ),
    "rms_norm": Layer(lambda x, w: functional.rms_norm(x, ROW, w), [ROWS, ROW]),
    "rms_norm_backward": Layer(
        lambda x, w, g, inverse: aten._fused_rms_norm_backward(g, x, ROW, inverse, w, [True] * 2),
        [ROWS, ROW, ROWS],
        lambda x, w, _g: aten._fused_rms_norm(x, ROW, w, None)[1:],
    ),
    "max_pool": Layer(lambda x: functional.max_pool2d(x, *HALVING), [STEM]),
    "max_pool_backward": Layer(
        lambda x, g, winners: aten.max_pool2d_with_indices_backward(
            g, x, *HALVING, [1, 1], False, winners
        ),
        [STEM, POOLED],
        lambda x, _g: aten.max_pool2d_with_indices(x, *HALVING)[1:],
    ),
    # ResNet-50 spells it so, and PyTorch then takes a mean, which is faster than its avg_pool2d.
    "avg_pool": Layer(lambda x: functional.adaptive_avg_pool2d(x, 1), [FEATURES]),
    "avg_pool_backward": Layer(lambda g: g.expand(FEATURES) / 49, [MEANS]),
    "batch_norm": Layer(
        lambda x, w, b: functional.batch_norm(x, None, None, w, b, training=True),
        [STEM, CHANNELS, CHANNELS],
    ),
    "batch_norm_backward": Layer(
        lambda x, w, _b, g, mean, inverse: aten.native_batch_norm_backward(
            g, x, w, None, None, mean, inverse, True, 1e-5, [True] * 3
        ),
        [STEM, CHANNELS, CHANNELS, STEM],
        lambda x, w, b, _g: aten.native_batch_norm(x, w, b, None, None, True, 0.1, 1e-5)[1:],
    ),
}
LAYERS |= {
    name: Layer(run, shapes, saved, compiles=False)
    for name, run, shapes, saved in convolution_layers()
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
    parser.add_argument("--batch-seconds", type=float, default=BATCH_SECONDS)
    parser.add_argument("--deterministic", action="store_true", help="as Ingot's convolutions are")
    arguments = parser.parse_args()

    # Ingot multiplies float32 in full precision.
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.deterministic = arguments.deterministic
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
                figures = time_calls(peer, call, inputs, 0, arguments.batch_seconds)
        except Exception as error:  # a peer that cannot run a case is a result too
            figures = {"error": repr(error)[:200]}
        line = {"peer": arguments.peer, "device": "cuda", "workload": name, **figures}
        print(json.dumps(line), flush=True)


if __name__ == "__main__":
    main()
