"""The cases of convolutions.cpp, for nn_peer.py."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from workloads import Array, Run

Shape = tuple[int, ...]
BATCH = 64


class Case(NamedTuple):
    channels: int
    filters: int
    side: int
    window: int
    stride: int = 1
    groups: int = 1


# fmt: off
CASES = [
    (3, 64, 224, 7, 2),
    (64, 64, 56, 1),    (64, 64, 56, 3),      (64, 256, 56, 1),   (256, 64, 56, 1),
    (256, 128, 56, 1),  (128, 128, 56, 3, 2), (128, 512, 28, 1),  (256, 512, 56, 1, 2),
    (512, 128, 28, 1),  (128, 128, 28, 3),
    (512, 256, 28, 1),  (256, 256, 28, 3, 2), (256, 1024, 14, 1), (512, 1024, 28, 1, 2),
    (1024, 256, 14, 1), (256, 256, 14, 3),
    (1024, 512, 14, 1), (512, 512, 14, 3, 2), (512, 2048, 7, 1),  (1024, 2048, 14, 1, 2),
    (2048, 512, 7, 1),  (512, 512, 7, 3),
    (144, 144, 56, 3, 1, 144),
]
# fmt: on


def passes(case: Case) -> dict[str, Run]:
    """Each takes the input, the weight and the output's gradient."""
    steps = [case.stride] * 2, [case.window // 2] * 2, [1, 1]

    def backward(*wanted: bool) -> Run:
        return lambda x, w, g: torch.ops.aten.convolution_backward.default(
            g, x, w, None, *steps, False, [0, 0], case.groups, wanted
        )

    return {
        "forward": lambda x, w, _g: torch.conv2d(x, w, None, *steps, case.groups),
        "input": backward(True, False, False),
        "weight": backward(False, True, False),
    }


def channels_last(*arrays: Array) -> tuple[Array, ...]:
    return tuple(array.to(memory_format=torch.channels_last) for array in arrays)


def last_three(run: Run) -> Run:
    return lambda *arrays: run(*arrays[3:])


def convolution_layers() -> Iterator[tuple[str, Run, list[Shape], Run]]:
    """The name, then the first three fields of a Layer."""
    for case in (Case(*numbers) for numbers in CASES):
        side = (case.side - 1) // case.stride + 1
        shapes: list[Shape] = [
            (BATCH, case.channels, case.side, case.side),
            (case.filters, case.channels // case.groups, case.window, case.window),
            (BATCH, case.filters, side, side),
        ]
        for name, run in passes(case).items():
            stem = "conv_{}_{}_{}_k{}s{}g{}_".format(*case) + name
            yield f"{stem}_nchw", run, shapes, lambda *_: ()
            yield f"{stem}_nhwc", last_three(run), shapes, channels_last
