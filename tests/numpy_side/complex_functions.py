"""Usage: complex_functions.py DTYPE FILE. Writes the complex functions' true values to an .npz.

For each function NAME it holds the operands NAME.a and NAME.b, the result NAME, and NAME.unit: for
each part, the number in whose last place its error is counted. That is the part itself unless a
comment here says otherwise. Without mpmath it writes nothing, and prints "absent".
"""

import math
import sys
from collections.abc import Callable, Iterable
from itertools import product

import numpy as np

try:
    import mpmath as mp
except ImportError:
    print("absent")
    sys.exit()

Case = tuple[complex, ...]

DTYPE = np.dtype(sys.argv[1])
LIMITS = np.finfo(DTYPE)
LEAST, TINY = float(LIMITS.smallest_subnormal), float(LIMITS.tiny)
EPS, HIGH = float(LIMITS.eps), float(LIMITS.max)
OVERFLOW = math.log(HIGH)

# Results of one length share a kernel.
LENGTH = 400

FUNCTIONS = {name: getattr(mp, name) for name in "sqrt exp expm1 log log10 log1p".split()}
FUNCTIONS |= {name: getattr(mp, name) for name in "sin cos tan asin acos atan".split()}
FUNCTIONS |= {name: getattr(mp, name) for name in "sinh cosh tanh asinh acosh atanh".split()}
FUNCTIONS |= {
    "abs": lambda z: mp.mpc(abs(z)),
    "sign": lambda z: z / abs(z),
    "square": lambda z: z * z,
    "reciprocal": lambda z: 1 / z,
    "rsqrt": lambda z: 1 / mp.sqrt(z),
    "exp2": lambda z: mp.exp(z * mp.ln2),
    "exp10": lambda z: mp.exp(z * mp.ln10),
    "log2": lambda z: mp.log(z) / mp.ln2,
}
GROW_WITH_REAL_PART = {"exp", "exp2", "exp10", "expm1", "sinh", "cosh", "tanh"}
GROW_WITH_IMAGINARY_PART = {"sin", "cos", "tan"}


def in_all_quadrants(points: Iterable[tuple[float, float]]) -> list[complex]:
    """Each point goes to one of them, in turn. None lies on an axis, where mpmath has no -0."""
    signs = [(1, 1), (-1, 1), (-1, -1), (1, -1), (1, 1)]
    return [complex(x * signs[i % 5][0], y * signs[i % 5][1]) for i, (x, y) in enumerate(points)]


def everywhere() -> list[complex]:
    sizes = [3 * LEAST, 1.3 * TINY, 0.7 * TINY**0.5, 3e-19, 1.1 * EPS**0.5, 0.3, 1, 1 + EPS, 2.7]
    sizes += [1.9 / EPS, 1.2 * HIGH**0.5, 0.9 * HIGH]
    angles = [1e-9, 1e-4, 0.01, 0.3, math.pi / 4 - 1e-9, math.pi / 4 + 1e-7, 1, 1.5, 2, 3, -2.5]
    circle = [complex(math.cos(angle), math.sin(angle)) for angle in angles]
    about_minus_one = [complex(-2 * math.sin(angle / 2) ** 2, math.sin(angle)) for angle in angles]
    near_one = [complex(1 + d, e) for d, e in product([-EPS, 0, 1e-4], [TINY, EPS, 1e-3])]
    branch_points = [z * turn for z in near_one for turn in (1, -1, 1j, -1j)]
    return in_all_quadrants(product(sizes, sizes)) + circle + about_minus_one + branch_points


def along_exponentials() -> list[complex]:
    """The real part is the one that the result grows with."""
    reals = [3 * LEAST, 3e-19, 1e-5, 0.4, 3, 11.5, 30.2, OVERFLOW / math.log(10) + 0.1, 81]
    reals += [OVERFLOW + 0.3, OVERFLOW + 1, OVERFLOW / math.log(2) + 0.2, 2.03 * OVERFLOW, 1e4]
    imaginaries = [3e-19, 1e-5, 0.8, math.pi / 2, math.pi, 2 * math.pi, 100.1, 12345.678]
    imaginaries += [math.pi / math.log(2), math.pi / math.log(100), 1.3 * TINY]
    points = in_all_quadrants(product(reals, imaginaries))
    # Where the real part of expm1 vanishes.
    angles = [1e-9, 1e-5, 0.01, 0.5, 1, -1.3]
    return points + [complex(-math.log1p(-2 * math.sin(y / 2) ** 2), y) for y in angles]


def points_for(name: str) -> list[complex]:
    if name in GROW_WITH_REAL_PART:
        points = along_exponentials()
        # A product with ln 2 or ln 10 would need more than twice the precision for these.
        if name not in ("exp2", "exp10"):
            points += [complex(2.03 * OVERFLOW, 3 * LEAST), 1 + 1e30j]
    elif name in GROW_WITH_IMAGINARY_PART:
        points = [z * 1j for z in along_exponentials()]
    else:
        points = everywhere()
    return points + list(np.random.default_rng(0).uniform(-3, 3, (40, 2)) @ [1, 1j])


def quotients() -> list[Case]:
    sizes = [5 * LEAST, 1.3 * TINY, 0.7 * TINY**0.6, 1.7, 1.2 * HIGH**0.6, 0.9 * HIGH]
    numbers = in_all_quadrants(product(sizes, sizes))
    pairs = [(a, b) for a, b in product(numbers, numbers) if TINY < abs(mp.mpc(a) / b) < HIGH / 2]
    return pairs[:: len(pairs) // LENGTH + 1]


def powers() -> list[Case]:
    sizes = [1.3 * TINY, 0.7 * TINY**0.5, 1e-10, 0.9, 1e10, 1.2 * HIGH**0.5, 0.9 * HIGH]
    bases = [size * turn for size in sizes for turn in (0.6 + 0.8j, -1 + 0.001j, 0.1 - 0.9j)]
    return list(product(bases, [-40, -3, -2, -1, 3, 7, 0.99, -0.51, 1.9, 3.5, 0.3 + 2j, 1j]))


def precision_for(*operands: complex) -> int:
    """mpmath's formulas cancel as any others do, by as many bits as the parts' sizes suggest."""
    return 200 + 3 * max(abs(math.frexp(x)[1]) for z in operands for x in (z.real, z.imag))


def unit_of(name: str, operands: list[mp.mpc], result: mp.mpc) -> mp.mpc:
    if name == "pow":
        # The larger part, times how much the function magnifies a rounding of its base.
        size = min(abs(result), HIGH) * max(1, abs(operands[1]) / 2)
        return mp.mpc(size, size)
    if name == "divide":
        # Each part is a sum of two products, which may cancel.
        a, b = (mp.mpc(abs(z.real), abs(z.imag)) for z in operands)
        return mp.mpc((a * b.conjugate()).real, (a * b).imag) / abs(b) ** 2
    if name == "expm1" and abs(operands[0]) > 2:
        # Far from the origin, the real part is a difference too.
        term = mp.expm1(operands[0].real) * mp.cos(operands[0].imag)
        return mp.mpc(max(abs(result.real), abs(term)), result.imag)
    return result


def table(name: str, function: Callable[..., mp.mpc], cases: list[Case]) -> dict[str, np.ndarray]:
    assert len(cases) <= LENGTH
    operands = np.array(cases, DTYPE)
    results, units = [], []
    for case in operands.tolist():
        with mp.workprec(precision_for(*case)):
            exact = [mp.mpc(z) for z in case]
            results.append(function(*exact))
            units.append(unit_of(name, exact, results[-1]))
    columns = {f"{name}.a": operands[:, 0], f"{name}.b": operands[:, -1]}
    columns[name] = np.array([complex(z) for z in results]).astype(DTYPE)
    columns[f"{name}.unit"] = np.array([complex(z) for z in units])
    return {key: np.resize(column, LENGTH) for key, column in columns.items()}


def main() -> None:
    np.seterr(over="ignore")
    tables = table("divide", mp.fdiv, quotients()) | table("pow", mp.power, powers())
    for name, function in FUNCTIONS.items():
        tables |= table(name, function, [(z,) for z in points_for(name)])
    np.savez(sys.argv[2], **tables)


if __name__ == "__main__":
    main()
