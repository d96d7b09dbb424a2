"""Prints the arrays that NumPy finds in files: a line for each dtype and shape, and one of values.

The values are in row-major order, each as its real and imaginary parts. An archive's arrays come
in order of name.
"""

import sys
import warnings

import numpy as np


def arrays_in(path: str) -> list[np.ndarray]:
    if path.endswith(".txt"):
        return [np.loadtxt(path, dtype=np.complex128 if "complex" in path else np.float64)]
    loaded = np.load(path)
    return [loaded[name] for name in sorted(loaded)] if path.endswith(".npz") else [loaded]


def main() -> None:
    warnings.filterwarnings("ignore", message=".*created on Python 2")
    for path in sys.argv[1:]:
        for array in arrays_in(path):
            print(array.dtype.name, array.shape)
            print(*array.astype(np.complex128).ravel().view(np.float64).tolist())


if __name__ == "__main__":
    main()
