"""Evaluates each line of a file as an expression, for each dtype of its operands.

Usage: expressions.py FILE DTYPE...

Prints a line for each expression and dtype: "error", or the result's dtype, its number of axes,
its extents, and the real and the imaginary part of each element.
"""

import sys
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np


def operands(dtype: str) -> dict[str, np.ndarray]:
    """Small numbers that the dtype holds exactly. support/numpy_cases.cpp agrees."""
    kind = np.dtype(dtype).kind
    whole = np.arange(24) * 7 % 11
    numbers = {"b": whole % 3, "u": whole, "i": whole - 3, "f": whole / 2 - 1.5}
    flat = numbers.get(kind, whole / 2 - 1.5 + 1j * (np.arange(24) % 5 - 2)).astype(dtype)
    return {
        "flat": flat,
        "cube": flat.reshape(2, 3, 4),
        "matrix": flat.reshape(4, 6)[:, ::2].T,
        "vector": flat[5:9],
        "triple": flat[3:0:-1],
        "single": flat[1, ...],
        "nothing": flat[:0].reshape(0, 4),
    }


def after_put(target: np.ndarray, places: object, values: object) -> np.ndarray:
    """Writes through a transposed view of a copy."""
    copy = target.copy()
    np.put(copy.T, places, values)
    return copy


def after_write(write: Callable[..., None], target: np.ndarray, *arguments: object) -> np.ndarray:
    """Writes to a copy whose axes are reversed in memory."""
    copy = target.T.copy().T
    write(copy, *arguments)
    return copy


def gaps(values: np.ndarray) -> np.ma.MaskedArray:
    """Masks some scattered elements, and some whole lines."""
    place = np.arange(values.size).reshape(values.shape)
    return np.ma.masked_array(values, (place % 4 == 2) | (place % 5 == 0))


def values_and_mask(m: np.ma.MaskedArray) -> np.ndarray:
    return np.stack([np.ma.filled(m, 0), np.ma.getmaskarray(m).astype(m.dtype)])


def masked_last(m: np.ma.MaskedArray, axis: int) -> np.ma.MaskedArray:
    """numpy.ma.sort, but for its mixing masked elements with those of the greatest value."""
    return np.take_along_axis(m, np.lexsort([m.data, m.mask], axis), axis)


def described(expression: str, dtype: str) -> str:
    functions = (after_put, after_write, gaps, values_and_mask, masked_last)
    helpers = {each.__name__: each for each in functions}
    names = {
        **vars(np),
        "ma": np.ma,
        "fft": np.fft,
        "norm": np.linalg.norm,
        **helpers,
        **operands(dtype),
    }
    try:
        result = np.asarray(eval(expression, names))
    except (IndexError, TypeError, ValueError, ZeroDivisionError):
        return "error"
    parts = result.astype(complex).ravel().view(float)
    return " ".join(map(str, [result.dtype, result.ndim, *result.shape, *parts]))


def main() -> None:
    warnings.simplefilter("ignore")
    for expression in Path(sys.argv[1]).read_text().splitlines():
        for dtype in sys.argv[2:]:
            print(described(expression, dtype))


if __name__ == "__main__":
    main()
