"""Usage: products.py FOLDER. Writes cases of products as .npy files, and prints a line for each.

    NUMBER OPERAND_COUNT OPERATION [ARGUMENT ...]

Operands are NUMBER.0.npy and so on, and NumPy's result is NUMBER.npy. Elements are small whole
numbers, so that every order of summation gives the same bits.
"""

import sys
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

Shape = tuple[int, ...]


@dataclass
class Case:
    call: str
    shapes: list[Shape]
    dtypes: str = "float32"
    """Of each operand. The last serves for the rest."""


def cases() -> Iterator[Case]:
    for dtypes in ("bool", "int8", "uint64", "float16", "float64", "complex64", "complex128"):
        yield Case("matmul", [(2, 11, 10), (2, 10, 9)], dtypes)
    yield Case("matmul", [(11, 10), (10, 9)], "int16 float32")
    yield Case("matmul", [(10,), (10,)])
    yield Case("matmul", [(10,), (2, 10, 9)])
    yield Case("matmul", [(11, 40), (40,)], "float16")
    yield Case("matmul", [(3, 11, 10), (10, 9)])
    yield Case("matmul", [(11, 10), (3, 10, 9)])
    yield Case("matmul", [(11, 10), (3, 10, 1)])
    yield Case("matmul", [(11, 10), (3, 10, 2)])
    yield Case("matmul", [(2, 1, 11, 10), (3, 10, 9)])
    yield Case("matmul", [(50, 3, 3), (50, 3, 3)])
    yield Case("matmul", [(3, 0), (0, 2)])
    yield Case("matmul", [(0, 3, 4), (1, 4, 2)])
    yield Case("dot", [(), (2, 3)], "float64 float32")
    yield Case("dot", [(2, 5, 10), (3, 10, 4)])
    yield Case("inner", [(2, 5, 10), (3, 10)], "complex64")
    yield Case("outer", [(2, 3), (4,)], "uint8 int8")
    yield Case("outer", [(), ()])
    yield Case("kron", [(2, 3), (4, 1, 2)])
    yield Case("kron", [(2, 0), (2,)])
    yield Case("vecdot -1", [(2, 1, 5), (3, 5)], "complex64")
    yield Case("vecdot 0", [(5, 3), (5,)])
    yield Case("tensordot 2", [(9, 3, 4), (3, 4, 10)])
    yield Case("tensordot 1 -3 0 1", [(3, 4, 9), (4, 3, 10)])
    yield Case("trace 0 0 1", [(3, 4)], "int8")
    yield Case("trace -1 2 0", [(3, 2, 4)])
    yield Case("cov 1 1", [(3, 17)], "int32")
    yield Case("cov 0 0", [(16, 3)], "complex64")
    yield Case("cov 1 1", [(17,)])
    yield Case("cov 1 1", [(0, 3)])
    yield Case("einsum ii", [(4, 4)], "int8")
    yield Case("einsum iji->ji", [(3, 2, 3)])
    yield Case("einsum b...A", [(2, 3, 4)])
    yield Case("einsum ...ij,...kj->...ki", [(2, 11, 10), (2, 9, 10)])
    yield Case("einsum ibk,bkj->ijb", [(11, 2, 10), (2, 10, 9)])
    yield Case("einsum ij,jk", [(2, 1), (3, 4)])
    yield Case("einsum ,i,i->", [(), (5,), (5,)])
    yield Case("einsum ij,jk,kl,lm", [(9, 10), (10, 9), (9, 10), (10, 9)], "float64")
    yield Case("einsum ab,bc,cd,de,ef,fg,gh,ha", [(9, 9)] * 8, "float64")
    yield Case("einsum abcdefghijkl,lm->abcdefghijkm", [(2,) * 12, (2, 2)])


def reference(operation: str, words: list[str]) -> Callable[..., np.ndarray]:
    if operation == "einsum":
        return lambda *operands: np.einsum(words[0], *operands, optimize=len(operands) > 3)
    numbers = [int(word) for word in words]
    if operation == "vecdot":
        return lambda a, b: np.vecdot(a, b, axis=numbers[0])
    if operation == "cov":
        return lambda a: np.cov(a, rowvar=bool(numbers[0]), ddof=numbers[1])
    if operation == "tensordot" and len(numbers) > 1:
        return lambda a, b: np.tensordot(a, b, (numbers[:2], numbers[2:]))
    return lambda *operands: getattr(np, operation)(*operands, *numbers)


def operand(random: np.random.Generator, shape: Shape, dtype: str) -> np.ndarray:
    if dtype == "bool":
        return np.asarray(random.random(shape) < 0.25)
    limit = 100 if dtype == "int8" else 3  # These overflow.
    real, imaginary = random.integers(-limit, limit + 1, (2, *shape))
    return np.asarray(real + 1j * imaginary if "complex" in dtype else real).astype(dtype)


def main() -> None:
    warnings.simplefilter("ignore")
    folder = Path(sys.argv[1])
    random = np.random.default_rng(0)
    for number, case in enumerate(cases()):
        dtypes = case.dtypes.split()
        dtypes += dtypes[-1:] * (len(case.shapes) - len(dtypes))
        operands = [operand(random, *pair) for pair in zip(case.shapes, dtypes, strict=True)]
        for index, values in enumerate(operands):
            np.save(folder / f"{number}.{index}.npy", values)
        operation, *words = case.call.split()
        np.save(folder / f"{number}.npy", reference(operation, words)(*operands))
        print(number, len(operands), case.call)


if __name__ == "__main__":
    main()
