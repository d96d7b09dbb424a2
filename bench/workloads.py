"""The benchmark workloads, each written once as a user would write it in NumPy style.

`xp` is one of the adapters in peers.py. `inputs` lists (kind, shape, dtype) for each argument.
The first `state` arguments are updated by the call and feed the next one. `floor` is the least
number of bytes that must cross device memory, or None where arithmetic or latency is the limit.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

# The peers share no types: an array is whatever its library makes, and `xp` has NumPy's names.
Array = Any
Adapter = Any
Input = tuple[str | int, tuple[int, ...], str]
Run = Callable[..., Any]

M = 1 << 20
WORKLOADS: dict[str, "Workload"] = {}


@dataclass
class Workload:
    run: Run
    inputs: list[Input]
    floor: int | None
    state: int


def workload(*inputs: Input, floor: int | None = None, state: int = 0) -> Callable[[Run], Run]:
    def register(run: Run) -> Run:
        WORKLOADS[run.__name__] = Workload(run, list(inputs), floor, state)
        return run

    return register


def normal(*shape: int, dtype: str = "float32") -> Input:
    return ("normal", shape, dtype)


def positive(*shape: int, dtype: str = "float32") -> Input:
    """Uniform on [0.5, 1.5)."""
    return ("positive", shape, dtype)


def below(limit: int, *shape: int, dtype: str = "int32") -> Input:
    """Uniform integers on [0, limit)."""
    return (limit, shape, dtype)


# Elementwise


@workload(*[normal(64 * M)] * 3, floor=16 * 64 * M)
def chain(xp: Adapter, a: Array, b: Array, c: Array) -> Array:
    return (2.5 * a + b) * c - 0.5 * a


@workload(*[positive(32 * M)] * 3, floor=20 * 32 * M)
def black_scholes(xp: Adapter, spot: Array, strike: Array, years: Array) -> tuple[Array, ...]:
    rate, sigma = 0.02, 0.3
    spread = sigma * xp.sqrt(years)
    d1 = (xp.log(spot / strike) + (rate + 0.5 * sigma * sigma) * years) / spread
    n1 = 0.5 + 0.5 * xp.erf(d1 * 0.7071067811865476)
    n2 = 0.5 + 0.5 * xp.erf((d1 - spread) * 0.7071067811865476)
    discounted = strike * xp.exp(-rate * years)
    call = spot * n1 - discounted * n2
    return call, call - spot + discounted


@workload(normal(16384, 8192, dtype="float16"), normal(8192, dtype="float16"), floor=4 * 128 * M)
def bias_gelu(xp: Adapter, x: Array, bias: Array) -> Array:
    h = x + bias
    return 0.5 * h * (1.0 + xp.tanh(0.7978845608 * (h + 0.044715 * h * h * h)))


@workload(
    normal(32 * M), normal(32 * M), positive(32 * M), normal(32 * M), floor=28 * 32 * M, state=3
)
def adam(xp: Adapter, weight: Array, m: Array, v: Array, grad: Array) -> tuple[Array, ...]:
    m *= 0.9
    m += 0.1 * grad
    v *= 0.999
    v += 0.001 * grad * grad
    weight -= 0.001 * m / (xp.sqrt(v) + 1e-8)
    return weight, m, v


@workload(normal(32 * M, dtype="complex64"), positive(32 * M), floor=20 * 32 * M)
def complex_real(xp: Adapter, z: Array, r: Array) -> Array:
    return z * r + z / r


@workload(normal(8192, 8192), normal(8192, 8192), floor=12 * 64 * M)
def transpose_add(xp: Adapter, a: Array, b: Array) -> Array:
    return a + b.T


# Reductions


@workload(normal(128 * M), normal(128 * M), floor=8 * 128 * M)
def rms_error(xp: Adapter, a: Array, b: Array) -> Array:
    d = a - b
    return xp.sqrt(xp.mean(d * d))


@workload(normal(128 * M), floor=4 * 128 * M)
def summary(xp: Adapter, x: Array) -> tuple[Array, ...]:
    return xp.min(x), xp.max(x), xp.mean(x), xp.var(x)


@workload(normal(16 * M, 6), floor=28 * 16 * M)
def short_row_norm(xp: Adapter, x: Array) -> Array:
    return xp.sqrt(xp.sum(x * x, axis=1))


@workload(normal(M, 100), floor=12 * 100 * M)
def standardize_columns(xp: Adapter, x: Array) -> Array:
    return (x - xp.mean(x, axis=0)) / xp.sqrt(xp.var(x, axis=0))


@workload(normal(32768, 4096), floor=8 * 128 * M)
def softmax(xp: Adapter, x: Array) -> Array:
    e = xp.exp(x - xp.max(x, axis=1, keepdims=True))
    return e / xp.sum(e, axis=1, keepdims=True)


@workload(
    *[normal(32768, 4096, dtype="float16")] * 2,
    *[normal(4096, dtype="float16")] * 2,
    floor=6 * 128 * M,
)
def residual_layernorm(xp: Adapter, x: Array, residual: Array, gain: Array, bias: Array) -> Array:
    h = xp.astype(x + residual, "float32")
    centered = h - xp.mean(h, axis=1, keepdims=True)
    scale = xp.sqrt(xp.mean(centered * centered, axis=1, keepdims=True) + 1e-5)
    return xp.astype(centered / scale, "float16") * gain + bias


@workload(normal(4096, 50257), floor=4 * 4096 * 50257)
def logsumexp(xp: Adapter, x: Array) -> Array:
    top = xp.max(x, axis=1, keepdims=True)
    return top + xp.log(xp.sum(xp.exp(x - top), axis=1, keepdims=True))


@workload(normal(M, 16), normal(64, 16))
def kmeans_assign(xp: Adapter, points: Array, centers: Array) -> Array:
    d = points[:, None, :] - centers[None, :, :]
    return xp.argmin(xp.sum(d * d, axis=2), axis=1)


@workload(*[normal(16384)] * 3, positive(16384))
def nbody(xp: Adapter, x: Array, y: Array, z: Array, mass: Array) -> tuple[Array, ...]:
    dx, dy, dz = x[None, :] - x[:, None], y[None, :] - y[:, None], z[None, :] - z[:, None]
    r2 = dx * dx + dy * dy + dz * dz + 0.01
    pull = mass[None, :] / (r2 * xp.sqrt(r2))
    return xp.sum(dx * pull, axis=1), xp.sum(dy * pull, axis=1), xp.sum(dz * pull, axis=1)


# Masked arrays. Most peers have none, so these spell out what numpy.ma does.

MASKED_PAIR = [normal(32768, 4096)] * 2 + [below(2, 32768, 4096, dtype="bool")] * 2


def masked_mean(xp: Adapter, values: Array, mask: Array, axis: int) -> tuple[Array, ...]:
    count = xp.sum(~mask, axis=axis)
    return xp.sum(xp.where(mask, 0, values), axis=axis) / xp.astype(count, "float32"), count == 0


@workload(*MASKED_PAIR, floor=10 * 128 * M)
def masked_mean_rows(xp: Adapter, a: Array, b: Array, no_a: Array, no_b: Array) -> Array:
    return masked_mean(xp, a * b, no_a | no_b, 1)


@workload(*MASKED_PAIR, floor=10 * 128 * M)
def masked_mean_columns(xp: Adapter, a: Array, b: Array, no_a: Array, no_b: Array) -> Array:
    return masked_mean(xp, a * b, no_a | no_b, 0)


# Views and stencils


@workload(normal(8192, 8192), normal(8192, 8192), floor=16 * 64 * M, state=2)
def jacobi_2d(xp: Adapter, a: Array, b: Array) -> tuple[Array, ...]:
    inner = (slice(1, -1), slice(1, -1))
    b = xp.put(
        b, inner, 0.2 * (a[1:-1, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:] + a[2:, 1:-1] + a[:-2, 1:-1])
    )
    a = xp.put(
        a, inner, 0.2 * (b[1:-1, 1:-1] + b[1:-1, :-2] + b[1:-1, 2:] + b[2:, 1:-1] + b[:-2, 1:-1])
    )
    return a, b


@workload(normal(400, 400, 400, dtype="float64"), floor=16 * 400**3)
def laplace_3d(xp: Adapter, u: Array) -> Array:
    return (
        u[2:, 1:-1, 1:-1]
        + u[:-2, 1:-1, 1:-1]
        + u[1:-1, 2:, 1:-1]
        + u[1:-1, :-2, 1:-1]
        + u[1:-1, 1:-1, 2:]
        + u[1:-1, 1:-1, :-2]
        - 6.0 * u[1:-1, 1:-1, 1:-1]
    )


@workload(below(2, 16384, 16384, dtype="uint8"), floor=2 * 256 * M)
def life(xp: Adapter, grid: Array) -> Array:
    rows = grid + xp.roll(grid, 1, 0) + xp.roll(grid, -1, 0)
    around = rows + xp.roll(rows, 1, 1) + xp.roll(rows, -1, 1) - grid
    return xp.astype((around == 3) | ((around == 2) & (grid == 1)), "uint8")


@workload(normal(4 * M, 128), below(4 * M, 65536, 32), floor=4 * 128 * 65536 * 33 + 4 * 65536 * 32)
def embedding_bag(xp: Adapter, table: Array, ids: Array) -> Array:
    return xp.sum(table[ids], axis=1)


# Library calls with fused neighbours


@workload(
    normal(8192, 1024, dtype="float16"),
    normal(1024, 4096, dtype="float16"),
    normal(4096, dtype="float16"),
    normal(4096, 1024, dtype="float16"),
)
def mlp(xp: Adapter, x: Array, w1: Array, bias: Array, w2: Array) -> Array:
    return xp.relu(x @ w1 + bias) @ w2


@workload(*[normal(4096, 4096)] * 2)
def matmul_float32(xp: Adapter, a: Array, b: Array) -> Array:
    return a @ b


@workload(*[normal(4096, 4096, dtype="bfloat16")] * 2)
def matmul_bfloat16(xp: Adapter, a: Array, b: Array) -> Array:
    return a @ b


@workload(*[normal(4096, 64, 64)] * 2, floor=12 * 4096 * 64 * 64)
def matmul_batched(xp: Adapter, a: Array, b: Array) -> Array:
    return a @ b


@workload(*[normal(1_000_000, 3, 3)] * 2, floor=12 * 1_000_000 * 9)
def matmul_tiny(xp: Adapter, a: Array, b: Array) -> Array:
    return a @ b


@workload(normal(128 * M), floor=8 * 128 * M)
def cumsum(xp: Adapter, x: Array) -> Array:
    return xp.cumsum(x, 0)


@workload(normal(65536, 1000), floor=8 * 65536 * 1000)
def cumsum_rows(xp: Adapter, x: Array) -> Array:
    return xp.cumsum(x, 1)


# Order and random numbers


@workload(normal(64 * M), floor=8 * 64 * M)
def sort(xp: Adapter, x: Array) -> Array:
    return xp.sort(x)


@workload(normal(65536, 1000), floor=8 * 65536 * 1000)
def sort_rows(xp: Adapter, x: Array) -> Array:
    return xp.sort(x)


@workload(normal(65536, 1000), floor=4 * 65536 * 1001)
def median_rows(xp: Adapter, x: Array) -> Array:
    return xp.median(x, axis=1)


@workload(below(1 << 30, 2))
def monte_carlo_pi(xp: Adapter, seeds: Array) -> Array:
    """Only JAX reads `seeds`: it has no global stream, and could fold a draw from a constant."""
    points = 1024 * M
    x, y = xp.uniform(points, seeds, 0), xp.uniform(points, seeds, 1)
    return 4.0 * xp.sum(x * x + y * y < 1) / points


# Small arrays, where the host's overhead is the cost


@workload(*[normal(1024)] * 3)
def small_chain(xp: Adapter, a: Array, b: Array, c: Array) -> Array:
    return xp.tanh((2.5 * a + b) * c - 0.5 * a) + xp.exp(-b * b)


@workload(*[normal(65536)] * 3, positive(65536), state=3)
def small_cg_step(xp: Adapter, x: Array, r: Array, p: Array, diagonal: Array) -> tuple[Array, ...]:
    """One conjugate-gradient step with an exact line search."""
    q = (diagonal + 2.0) * p - xp.roll(p, 1, 0) - xp.roll(p, -1, 0)
    rr = xp.sum(r * r) + 1e-6
    alpha = xp.sum(r * p) / (xp.sum(p * q) + 1e-6)
    x = x + alpha * p
    r = r - alpha * q
    return x, r, r + (xp.sum(r * r) / rr) * p
