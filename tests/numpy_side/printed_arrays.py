"""Fills a directory with arrays as NAME.npy, and NumPy's str() of each as NAME.txt.

Where there is a NAME.options, it holds the print options for that text.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
FLOATS = ["float16", "float32", "float64"]
COMPLEX = ["complex64", "complex128"]
EDGES = [
    *[0.0, -0.0, 1.0, -2.5, 0.1, 1 / 3, 0.999999999, 2.0**-6, 2.0**-14, 1e-4, 9.9e-5, 1e-7],
    *[999.0, 1000.0, 1001.0, 65504.0, 999999.0, 1e6, 99999999.0, 1e8, 123456789.125, 1e15, 1e16],
    *[1e-45, 3e38, 5e-324, 1e-100, 1e300, np.nan, np.inf, -np.inf],
]
SHAPES = [
    *[(0,), (2, 0), (1,), (1, 1), (24,), (25,), (100,), (3, 40), (2, 3, 4), (2, 1, 2, 30)],
    *[(1000,), (1001,), (6, 200), (200, 6), (7, 150), (11, 11, 11), (1,) * 10 + (40, 40)],
    (2,) * 10,
]

random = np.random.default_rng(0)


def layouts() -> Iterator[np.ndarray]:
    for shape in SHAPES:
        yield np.arange(np.prod(shape)).reshape(shape)
        yield random.standard_normal(shape)
    yield np.asfortranarray(np.arange(2000).reshape(40, 50))
    yield random.standard_normal((40, 40)) * 1e9 + 1j / 3
    yield random.random((40, 40)) < 0.5
    # Only the elements that are shown decide the format.
    yield np.where(np.arange(2000) == 1000, 1e30, 1.5)


def exact_values() -> Iterator[np.ndarray]:
    yield from (np.array(value) for value in (True, False, [True], [True, False]))
    for dtype in INTEGERS:
        limits = np.iinfo(dtype)
        yield from (np.array(value, dtype) for value in (limits.max, [limits.min, 7, limits.max]))


def real_values(dtype: str) -> Iterator[np.ndarray]:
    for value in EDGES:
        yield from (np.array(values, dtype) for values in (value, [value], [1.0, value]))
    for count in range(60):
        yield random.choice(EDGES, 1 + count % 4).astype(dtype)
        values = random.standard_normal(1 + count % 9) * 10.0 ** random.integers(-6, 9)
        yield values.astype(dtype)
        yield values.round(count % 3).astype(dtype)


def complex_values(dtype: str) -> Iterator[np.ndarray]:
    for shape in [(), (1,), (2,), (7,)] * 40:
        values = np.empty(shape, dtype)
        values.real, values.imag = random.choice(EDGES, shape), random.choice(EDGES, shape)
        yield values
    yield from (np.array(value, dtype) for value in (0j, 2j, 1 - 2j, [1.5 + 2j, 3 - 0.25j]))


def options_cases() -> Iterator[tuple[np.ndarray, dict[str, int]]]:
    ties = [0.5, 1.5, 2.5, -0.4, 0.125, 0.375, 9.5, 0.0005, 0.00049, 0.15, 99.9996]
    for precision in (0, 1, 2, 3, 12, 17, 400):
        for suppress in (False, True):
            options = {"precision": precision, "suppress": suppress}
            yield np.array(1 / 3), options
            yield np.array([5e-324, -2.2250738585072014e-308, 1.0]), options
            for dtype in FLOATS + COMPLEX:
                values = random.standard_normal(6) * 10.0 ** random.integers(-7, 4, 6)
                for chosen in (ties, values, random.choice(EDGES, 3)):
                    array = np.array(chosen, dtype)
                    if dtype in COMPLEX:
                        array.imag = array.real[::-1]
                    yield array, options
    for shape in [(), (1,), (4,), (5,), (30,), (5, 6), (3, 2, 9)]:
        array = np.arange(np.prod(shape)).reshape(shape) ** 2 / 4
        for threshold, edgeitems in [(0, 1), (4, 2), (29, 4), (30, 1), (0, 2**63 - 1)]:
            for linewidth in (0, 20, 21, 2**63 - 1):
                options = {"threshold": threshold, "edgeitems": edgeitems, "linewidth": linewidth}
                yield np.array(array), options
    yield np.arange(1500), {"threshold": 2**63 - 1}


def main() -> None:
    directory = Path(sys.argv[1])
    np.seterr(over="ignore")
    groups = {
        "layout": layouts(),
        "exact": exact_values(),
        "power": (np.array(2.0**exponent, "float16") for exponent in range(-24, 16)),
        **{dtype: real_values(dtype) for dtype in FLOATS},
        **{dtype: complex_values(dtype) for dtype in COMPLEX},
    }
    for group, arrays in groups.items():
        for number, array in enumerate(arrays):
            np.save(directory / f"{group}_{number}.npy", array)
            (directory / f"{group}_{number}.txt").write_text(str(array))
    for number, (array, options) in enumerate(options_cases()):
        np.save(directory / f"options_{number}.npy", array)
        with np.printoptions(**options):
            (directory / f"options_{number}.txt").write_text(str(array))
        lines = [f"{name} {value:d}\n" for name, value in options.items()]
        (directory / f"options_{number}.options").write_text("".join(lines))


if __name__ == "__main__":
    main()
