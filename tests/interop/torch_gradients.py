"""Evaluates and differentiates each line of a file in PyTorch, for behaviour/torch_gradients.cpp.

Usage: torch_gradients.py DIRECTORY DTYPE

It reads "cases" there, and writes "answers.npz". That has "flat", which the operands are views of,
and for line N "valueN", "weightsN", and "gradientN", which those weights pull back to. Where
PyTorch is absent, it prints why and writes nothing.
"""

import math
import sys
from pathlib import Path
from typing import Any

try:
    import torch
except ImportError as error:
    print(f"Skipped, since there is no PyTorch: {error}")
    sys.exit()

import numpy as np

# The C++ side has the same, in the same order.
SHAPES = {
    "x": (4, 6),
    "y": (4, 6),
    "v": (6,),
    "w": (6,),
    "a": (2, 5, 5),
    "b": (5, 3),
    "tiny": (32, 2, 2),
    "large": (40, 40),
    "images": (2, 6, 7, 7),
    "filters": (4, 6, 3, 3),
}


def operands(flat: Any) -> dict[str, Any]:
    parts = flat.split([math.prod(shape) for shape in SHAPES.values()])
    named = {name: part.reshape(SHAPES[name]) for name, part in zip(SHAPES, parts, strict=True)}
    fixed = named["x"].detach()
    named["tied"] = named["x"] - fixed + fixed.real.round()
    named["ids"] = torch.tensor([2, 0, 2, 3])
    return named


def written(target: Any, statement: str, **names: Any) -> Any:
    """A copy of the target, after a statement that calls it t."""
    copy = target.clone()
    exec(statement, {"t": copy, **names})
    return copy


def joined(*parts: Any) -> Any:
    return torch.cat([part.flatten() for part in parts])


def positive(a: Any) -> Any:
    return a @ a.mH + torch.eye(a.shape[-1])


def spectral_sum(values: Any, vectors: Any) -> Any:
    return (vectors * values.sin().unsqueeze(-2)) @ vectors.mH


def polar_parts(u: Any, s: Any, vh: Any) -> Any:
    return joined(u @ vh, spectral_sum(s, u))


def widened(tensor: Any) -> Any:
    wide = tensor.detach().to(torch.complex128 if tensor.is_complex() else torch.float64)
    return wide.resolve_conj().resolve_neg().contiguous().numpy()


def main() -> None:
    directory = Path(sys.argv[1])
    dtype = getattr(torch, sys.argv[2])
    torch.manual_seed(0)
    size = sum(math.prod(shape) for shape in SHAPES.values())
    flat = torch.empty(size, dtype=dtype).uniform_(-1, 1)
    helpers = {each.__name__: each for each in (joined, positive, spectral_sum, polar_parts)}
    answers = {"flat": widened(flat)}
    for number, line in enumerate((directory / "cases").read_text().splitlines()):
        named = operands(flat.requires_grad_())
        names = {**vars(torch), "F": torch.nn.functional, **helpers, **named}
        names["written"] = lambda target, statement, n=named: written(target, statement, **n)
        value = eval(line, names)
        weights = torch.randn_like(value)
        (gradient,) = torch.autograd.grad(value, flat, weights)
        for name, tensor in (("value", value), ("weights", weights), ("gradient", gradient)):
            answers[f"{name}{number}"] = widened(tensor)
    np.savez(directory / "answers.npz", **answers)


if __name__ == "__main__":
    main()
