"""Times the one-liners of ingot-everyday on one peer, and prints a JSON line for each.

NumPy, CuPy and JAX run the same text where they can, and JAX jits it. PyTorch has its own.
SciPy runs only the solvers and transforms.
"""

import argparse
import functools
import importlib
import json
import math
import statistics
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy
from program_peers import PEERS, Jax, Numpy, Peer
from programs.common import Array, Function, Sizes, cast, checksum, noise, xp

MEBI = 1 << 20
DOUBLE_PRECISION = {"float32": "float64", "complex64": "complex128"}


@dataclass
class Input:
    """Normal values, or integers below `bound`."""

    small: Sizes
    full: Sizes
    dtype: str
    bound: int = 0
    shrinks: bool = True  # Whether the medium size has a quarter of the first axis.
    is_positive: bool = False  # Whether its matrices are made symmetric and positive definite.

    def make(self, scale: str) -> Array:
        """Small inputs have double precision, so that the libraries' results agree closely."""
        shape, dtype = self.full, self.dtype
        if scale == "small":
            shape, dtype = self.small, DOUBLE_PRECISION.get(dtype, dtype)
        elif scale == "medium" and self.shrinks:
            shape = (shape[0] // 4, *shape[1:])

        def uniform(seed: int) -> Array:
            return noise(shape, seed) * (MEBI / 1000003)

        if self.bound:
            return cast(uniform(1) * self.bound, getattr(xp, dtype))
        normal = xp.sqrt(-2 * xp.log(1 - uniform(2))) * xp.cos(2 * math.pi * uniform(3))
        if self.is_positive:
            normal = normal @ xp.swapaxes(normal, -1, -2) + xp.eye(shape[-1])
        return cast(normal, getattr(xp, dtype))


FLOATS = Input((1001,), (32 * MEBI,), "float32")
DOUBLES = Input((1001,), (16 * MEBI,), "float64")
COMPLEXES = Input((1001,), (16 * MEBI,), "complex64")
LABELS = Input((1001,), (32 * MEBI,), "int32", 4)
MATRIX = Input((24, 4096), (8192, 4096), "float32")
ROW = Input((4096,), (4096,), "float32", shrinks=False)
COLUMNS = Input((40,), (4096,), "int64", 4096, shrinks=False)
WIDE = Input((5, 300), (256, 131072), "float32")
TALL = Input((5000, 8), (4 * MEBI, 8), "float32")
POINTS = Input((500, 3), (4 * MEBI, 3), "float64")
ROTATION = Input((3, 3), (3, 3), "float64", shrinks=False)
IMAGES = Input((2, 3, 4, 5), (32, 64, 128, 128), "float32")
QUERIES = Input((50, 128), (16384, 128), "float32")
CENTRES = Input((7, 128), (1024, 128), "float32", shrinks=False)
SIGNALS = Input((6, 64), (8192, 4096), "float32")
GAINS = Input((33,), (2049,), "float32", shrinks=False)
WAVES = Input((6, 10), (4096, 4096), "complex64")


def square(side: int, dtype: str = "float64", is_positive: bool = False) -> Input:
    return Input((12, 12), (side, side), dtype, 0, False, is_positive)


def many(rows: int, columns: int, is_positive: bool = False) -> Input:
    return Input((20, rows, columns), (10**6, rows, columns), "float64", 0, False, is_positive)


@dataclass
class Case:
    inputs: list[Input]
    run: Function
    # The peers that spell it otherwise. None for one that skips it.
    forms: Mapping[str, Function | None] = field(default_factory=dict)
    # Turns the result, on the host, into numbers that every library agrees on.
    comparable: Function | None = numpy.asarray


def softmax_transposed(m: Array) -> Array:
    return xp.exp(m.T - m.T.max(1, keepdims=True)) / xp.exp(m.T - m.T.max(1, keepdims=True)).sum(
        1, keepdims=True
    )


def scatter_add_4(positions: Array, values: Array) -> Array:
    totals = xp.zeros(4, values.dtype)
    xp.add.at(totals, positions, values)
    return totals


def jax_top_10(x: Array) -> Array:
    import jax

    return jax.lax.top_k(x, 10)[1]


@functools.cache
def generator(module: str) -> Any:
    return importlib.import_module(module).random.default_rng(0)


def normal_draws(module: str, x: Array) -> Array:
    return generator(module).standard_normal(x.size, dtype="float32")


ONE_LINERS = {
    "permute_nchw_nhwc": Case(
        [IMAGES],
        lambda x: xp.transpose(x, (0, 2, 3, 1)).reshape(-1) + 0,
        {"torch": lambda x: x.permute(0, 2, 3, 1).reshape(-1) + 0},
    ),
    "softmax_transposed": Case([MATRIX], softmax_transposed, {"torch": lambda m: m.T.softmax(1)}),
    "concatenate_columns": Case([TALL], lambda x: xp.concatenate([x, x * 2], 1)),
    "take_columns": Case([MATRIX, COLUMNS], lambda m, j: m[:, j]),
    "scatter_add_4": Case(
        [LABELS, FLOATS],
        scatter_add_4,
        {
            "jax": lambda i, x: xp.zeros(4, x.dtype).at[i].add(x),
            "torch": lambda i, x: x.new_zeros(4).index_add_(0, i, x),
        },
    ),
    "histogram": Case(
        [FLOATS],
        lambda x: xp.histogram(x, 256, (-4, 4))[0],
        {"torch": lambda x: x.histc(256, -4, 4)},
    ),
    "sort_short_rows": Case([TALL], lambda x: xp.sort(x, 1), {"torch": lambda x: x.sort(1)[0]}),
    "top_10": Case(
        [WIDE],
        lambda x: xp.argpartition(x, -10, 1)[:, -10:],
        {"jax": jax_top_10, "torch": lambda x: x.topk(10, 1)[1]},
        numpy.sort,
    ),
    "median": Case([FLOATS], lambda x: xp.median(x)),
    "cumsum_tall": Case([TALL], lambda x: xp.cumsum(x, 0), {"torch": None}),
    "cumsum_fused": Case([DOUBLES], lambda x: (x * x).cumsum(0) / 2),
    "moving_average_64": Case(
        [FLOATS],
        lambda x: xp.convolve(x, xp.full(64, 1 / 64, x.dtype), "valid"),
        {"torch": lambda x: x.unfold(0, 64, 1).mean(1)},
    ),
    "matvec": Case([MATRIX, ROW], lambda m, x: m @ x),
    "normal_equations": Case([TALL], lambda x: x.T @ x),
    "rotate_points": Case([POINTS, ROTATION], lambda x, r: x @ r),
    "nearest_128d": Case(
        [QUERIES, CENTRES],
        lambda q, c: ((q[:, None] - c) ** 2).sum(-1).argmin(1),
        {"torch": lambda q, c: xp.cdist(q, c).argmin(1)},
    ),
    "complex_exp": Case([COMPLEXES], lambda z: xp.exp(z) * z.conj(), comparable=numpy.real),
    "normal_draws": Case(
        [FLOATS],
        functools.partial(normal_draws, "numpy"),
        {
            "cupy": functools.partial(normal_draws, "cupy"),
            "jax": None,
            "torch": lambda x: xp.randn_like(x),
        },
        comparable=None,
    ),
}

SOLVERS = {
    "solve_float32": Case([square(4096, "float32")], lambda a: xp.linalg.solve(a, a.diagonal())),
    "solve_float64": Case([square(4096)], lambda a: xp.linalg.solve(a, a.diagonal())),
    "cholesky": Case(
        [square(4096, is_positive=True)],
        lambda a: xp.linalg.cholesky(a),
        {"scipy": lambda a: xp.linalg.cholesky(a, lower=True)},
    ),
    "qr": Case([square(2048)], lambda a: xp.linalg.qr(a)[0], comparable=numpy.abs),
    "eigh": Case(
        [square(2048, is_positive=True)], lambda a: xp.linalg.eigh(a)[1], comparable=numpy.abs
    ),
    "svd": Case([square(1024)], lambda a: xp.linalg.svd(a)[0], comparable=numpy.abs),
    "eigvals": Case(
        [square(512)], lambda a: xp.linalg.eigvals(a), comparable=lambda w: numpy.sort(abs(w))
    ),
    "solve_3x3": Case([many(3, 3, True), many(3, 1)], lambda a, b: xp.linalg.solve(a, b)),
    "inv_3x3": Case([many(3, 3, True)], lambda a: xp.linalg.inv(a)),
    "eigh_3x3": Case([many(3, 3, True)], lambda a: xp.linalg.eigh(a)[1], comparable=numpy.abs),
    "solve_8x8": Case([many(8, 8, True), many(8, 1)], lambda a, b: xp.linalg.solve(a, b)),
    "fft_rows": Case([WAVES], lambda z: xp.fft.fft(z), comparable=numpy.abs),
    "fft2": Case([WAVES], lambda z: xp.fft.fft2(z), comparable=numpy.abs),
    "rfft_long": Case([SIGNALS], lambda x: xp.fft.rfft(x.reshape(-1)), comparable=numpy.abs),
    "spectral_filter": Case([SIGNALS, GAINS], lambda x, h: xp.fft.irfft(xp.fft.rfft(x) * h)),
}


CASES = ONE_LINERS | SOLVERS


class Scipy(Numpy):
    def __init__(self) -> None:
        super().__init__()
        xp.linalg, xp.fft = map(importlib.import_module, ["scipy.linalg", "scipy.fft"])


def measure(peer: Peer, case: Case, function: Function, scale: str) -> dict[str, Any]:
    inputs = [one.make(scale) for one in case.inputs]
    peer.wait(inputs)
    if isinstance(peer, Jax):
        function = peer.jax.jit(function)

    def seconds_each(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            result = function(*inputs)
        peer.wait([result])
        return (time.perf_counter() - start) / calls

    first, seconds = seconds_each(1), seconds_each(1)
    if seconds < 0.3:
        # Batches of about 10 ms hide the wait for the device.
        calls = min(max(int(0.01 / seconds), 1), 50)
        seconds = statistics.median(seconds_each(calls) for _ in range(3))
    line = {"first_s": round(first, 3), "ms": round(1e3 * seconds, 4)}
    if scale == "small" and case.comparable:
        result = case.comparable(peer.to_host(function(*inputs)))
        line["checksum"] = checksum([result], numpy.asarray)
    return line


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=["numpy", "scipy", "cupy", "jax", "torch"])
    for flag in ("--cpu", "--small", "--medium"):
        parser.add_argument(flag, action="store_true")
    parser.add_argument("names", nargs="*", metavar="NAME")
    args = parser.parse_intermixed_args()
    if unknown := set(args.names) - set(CASES):
        parser.error(f"no case is called {', '.join(sorted(unknown))}")

    is_scipy = args.peer == "scipy"
    peer = Scipy() if is_scipy else PEERS[args.peer](args.cpu)
    scale = "small" if args.small else "medium" if args.medium else "full"
    for name, case in (SOLVERS if is_scipy else CASES).items():
        function = case.forms.get(args.peer, case.run)
        if function is None or (args.names and name not in args.names):
            continue
        try:
            line = measure(peer, case, function, scale)
        except Exception as error:  # A peer that cannot run a case is a result too.
            line = {"error": f"{type(error).__name__}: {error}"[:300]}
        print(json.dumps({"program": name, "peer": args.peer, **line}), flush=True)


if __name__ == "__main__":
    main()
