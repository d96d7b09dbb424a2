"""Usage: claims.py FOLDER. Checks what support/numpy_claims.cpp has saved there.

Prints each claim that fails, and then how many hold.
"""

import sys
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np

Array = np.ndarray


def wide(a: Array) -> Array:
    return np.asarray(a, np.result_type(a, np.float64))


def adjoint(a: Array) -> Array:
    return a.conj().mT


def near(actual: Array, expected: Array, roundings: float = 30) -> bool | str:
    """The same shape, and within so many of actual's epsilons times the largest element."""
    if actual.shape != np.shape(expected):
        return f"shape {actual.shape} is not {np.shape(expected)}"
    is_finite = np.isfinite(expected)
    if not np.array_equal(actual[~is_finite], np.asarray(expected)[~is_finite], equal_nan=True):
        return f"{actual} is not {expected}"
    finite = wide(np.asarray(expected)[is_finite])
    error = np.abs(actual[is_finite] - finite).max(initial=0)
    epsilon = np.finfo(actual.dtype).eps if actual.dtype.kind in "fc" else 0
    unit = float(epsilon) * np.abs(finite).max(initial=0)
    return bool(error <= roundings * unit) or f"the error is {error / unit:.3g} roundings"


def same(actual: Array, expected: Array, roundings: float = 30) -> bool | str:
    """Near, and of the same dtype."""
    dtype = np.asarray(expected).dtype
    return near(actual, expected, roundings) if actual.dtype == dtype else f"it is not {dtype}"


def orthonormal(q: Array, roundings: float = 30) -> bool | str:
    gram = (adjoint(wide(q)) @ wide(q)).astype(q.dtype)
    return near(gram, np.broadcast_to(np.eye(q.shape[-1]), gram.shape), roundings)


def solves(a: Array, x: Array, b: Array, roundings: float = 10) -> bool | str:
    """A backward error that is small in each matrix, however badly conditioned that is."""
    residual = np.abs(wide(a) @ x - b).max((-2, -1), initial=0)
    unit = (np.abs(wide(a)) @ np.abs(x)).max((-2, -1), initial=0) * np.finfo(x.dtype).eps
    return bool(np.all(residual <= roundings * unit)) or f"{np.max(residual / unit)} roundings"


def main() -> None:
    warnings.simplefilter("ignore")
    folder = Path(sys.argv[1])
    operands: defaultdict[int, dict[str, Array]] = defaultdict(dict)
    for key, values in np.load(folder / "arrays.npz").items():
        number, name = key.split()
        operands[int(number)][name] = values
    names = vars(np) | {f.__name__: f for f in (wide, adjoint, near, same, orthonormal, solves)}
    names |= {"la": np.linalg, "fft": np.fft, "np": np}
    holding = 0
    for index, line in enumerate((folder / "claims").read_text().splitlines()):
        place, claim = line.split("\t")
        if "scipy." in claim:
            names["scipy"] = __import__("scipy.linalg")
        outcome = eval(claim, names | operands[index])
        parts = outcome if isinstance(outcome, tuple) else (outcome,)
        if all(part is True or part is np.True_ for part in parts):
            holding += 1
        else:
            forms = {name: f"{a.dtype}{a.shape}" for name, a in operands[index].items()}
            print(f"{place}: {claim} of {forms}: {parts}")
    print(holding, "claims hold")


if __name__ == "__main__":
    main()
