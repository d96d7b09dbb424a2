"""Prints what NumPy finds in each .npy file: a line for its dtype and shape, and one of values.

The values are in row-major order, each as its real and imaginary parts.
"""

import sys
import warnings

import numpy as np


def main() -> None:
    warnings.filterwarnings("ignore", message=".*created on Python 2")
    for path in sys.argv[1:]:
        array = np.load(path)
        print(array.dtype.name, array.shape)
        print(*array.astype(np.complex128).ravel().view(np.float64).tolist())


if __name__ == "__main__":
    main()
