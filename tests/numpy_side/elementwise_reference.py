"""Each elementwise operation as NumPy or SciPy computes it, with Ingot's documented differences."""

import math as libm
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from elementwise_operands import from_parts
from scipy import special

Function = Callable[..., Any]


@dataclass(frozen=True)
class Reference:
    function: Function
    roles: tuple[str, ...]
    # The error allowed in real and in complex results. With none, the bits must match.
    ulps: int = 0
    complex_ulps: int = 0
    # Where complex edge values have no one right answer, moderate ones stand in.
    has_complex_edges: bool = True
    # NumPy overflows on the way. complex_functions.py has the values at the ends of the range.
    loses_complex_extremes: bool = False
    # It rounds between its steps or depends on the format, which NumPy cannot do for bfloat16.
    has_steps: bool = False


def unary(function: Function, ulps: int = 0, **options: Any) -> Reference:
    return Reference(function, ("varied",), ulps, **options)


def binary(function: Function, right: str = "right", **options: Any) -> Reference:
    return Reference(function, ("left", right), **options)


def precisely(function: Function, like: Function | None = None) -> Function:
    """Computes in double precision, and rounds to the dtype that `like` gives."""

    def call(*operands: Any) -> np.ndarray:
        dtype = (like or function)(*operands).dtype
        if dtype.kind not in "fc":
            return function(*operands)
        wide = np.result_type(dtype, np.float64)
        return function(*[np.asarray(x).astype(dtype).astype(wide) for x in operands]).astype(dtype)

    return call


def math(function: Function, like: Function | None = None, ulps: int = 4, **rest: Any) -> Reference:
    return unary(precisely(function, like), ulps, complex_ulps=8, **rest)


def multiply(a: Any, b: Any) -> np.ndarray:
    """A real factor scales each part. NumPy may fuse the products of complex ones."""
    product = a * b
    if product.dtype.kind != "c":
        return product
    x, y = np.broadcast_arrays(*[np.asarray(factor).astype(product.dtype) for factor in (a, b)])
    if not np.iscomplexobj(a):
        return from_parts(x.real * y.real, x.real * y.imag)
    if not np.iscomplexobj(b):
        return from_parts(x.real * y.real, x.imag * y.real)
    return from_parts(x.real * y.real - x.imag * y.imag, x.real * y.imag + x.imag * y.real)


def divide(a: Any, b: Any) -> np.ndarray:
    quotient = a / b
    if not np.iscomplexobj(a) or np.iscomplexobj(b):
        return quotient
    x, y = (np.asarray(operand).astype(quotient.dtype) for operand in (a, b))
    return from_parts(x.real / y.real, x.imag / y.real)


def extremum(function: Function, joins_signs: Function) -> Function:
    """NumPy leaves the sign of the extremum of two zeros to the processor."""

    def call(a: Any, b: Any) -> np.ndarray:
        result = function(a, b)
        if result.dtype.kind == "f":
            is_negative = joins_signs(np.signbit(a), np.signbit(b))
            result[(a == 0) & (b == 0)] = 0
            result[(a == 0) & (b == 0) & is_negative] = -0.0
        return result

    return call


def make_complex(real: Any, imag: Any) -> np.ndarray:
    part = np.result_type(np.copysign(real, imag), np.float32)
    return from_parts(*np.broadcast_arrays(*[np.asarray(x).astype(part) for x in (real, imag)]))


def lgamma(x: np.ndarray) -> np.ndarray:
    """SciPy differs from C at the infinities and for subnormals."""
    ordinary = np.where(np.abs(x) < 1e-300, -np.log(np.abs(x)), special.gammaln(x))
    return np.where(np.isinf(x), np.inf, ordinary)


def i0(x: np.ndarray) -> np.ndarray:
    """NumPy gives NaN for an infinity."""
    return np.where(np.isinf(x), np.inf, np.i0(x))


def nextafter(x: Any, towards: Any) -> np.ndarray:
    """Between two zeros C gives the second, but NumPy's float16 the first."""
    result = np.nextafter(x, towards)
    return np.where(x == towards, towards, result).astype(result.dtype)


def exp10(x: np.ndarray) -> np.ndarray:
    """For a complex power NumPy rounds x * ln 10, which the exponential magnifies."""
    return np.longdouble(10) ** x if np.iscomplexobj(x) else 10**x


def sinc(x: np.ndarray) -> np.ndarray:
    """NumPy rounds pi * x, which moves the zeros. This takes the digits that long double has."""
    radians = np.arccos(np.longdouble(-1)) * x
    return np.where(x == np.rint(x.real), x == 0, np.sin(radians) / radians)


def rounding(decimals: int) -> Reference:
    """Large integers that round out of range are left to the processor, so none are used."""
    return Reference(partial(np.round, decimals=decimals), ("moderate",), has_steps=True)


def astype(values: np.ndarray, dtype: str) -> np.ndarray:
    """Floats saturate on their way to integers, and NaN gives 0."""
    if values.dtype.kind not in "fc" or np.dtype(dtype).kind not in "iu":
        return values.astype(dtype)
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    reals = values.real.tolist()
    return np.array([int(min(max(x, low), high)) if x == x else 0 for x in reals], dtype)


SAME_NAME = "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp log log2 log10 cbrt"
UNARY = {name: math(getattr(np, name)) for name in SAME_NAME.split()} | {
    "negative": unary(np.negative),
    "positive": unary(np.positive),
    "invert": unary(np.invert),
    "logical_not": unary(np.logical_not),
    "abs": unary(np.abs, complex_ulps=4),
    "sign": unary(np.sign, complex_ulps=4, has_complex_edges=False),
    "signbit": unary(np.signbit),
    "square": unary(
        lambda x: multiply(x, x).astype(np.square(x).dtype), loses_complex_extremes=True
    ),
    "reciprocal": Reference(np.reciprocal, ("divisor",), loses_complex_extremes=True),
    "sqrt": unary(np.sqrt, complex_ulps=4),
    "rsqrt": math(lambda x: 1 / np.sqrt(x), has_complex_edges=False),
    "exp2": math(np.exp2, has_complex_edges=False),
    "exp10": math(exp10, np.exp, has_complex_edges=False),
    "expm1": math(np.expm1, has_complex_edges=False),
    "log1p": math(np.log1p, has_complex_edges=False),
    "erf": math(np.vectorize(libm.erf), np.cbrt),
    "erfc": math(np.vectorize(libm.erfc), np.cbrt, ulps=8),
    "lgamma": Reference(precisely(lgamma, np.cbrt), ("away_from_gamma_roots",), 8),
    "sinc": Reference(precisely(sinc, np.sinc), ("moderate",), 8, 16, has_steps=True),
    "i0": unary(precisely(i0, np.i0), 16),
    "nan_to_num": unary(np.nan_to_num, has_steps=True),
    "floor": unary(np.floor),
    "ceil": unary(np.ceil),
    "trunc": unary(np.trunc),
    "rint": unary(np.rint),
    "round": unary(np.round),
    "round_to_hundredths": rounding(2),
    "round_to_tens": rounding(-1),
    "isnan": unary(np.isnan),
    "isinf": unary(np.isinf),
    "isposinf": unary(np.isposinf),
    "isneginf": unary(np.isneginf),
    "isfinite": unary(np.isfinite),
    "conj": unary(np.conj),
    "angle": unary(np.angle, 4, complex_ulps=4),
    "deg2rad": unary(np.deg2rad),
    "rad2deg": unary(np.rad2deg),
    "frexp_mantissa": unary(lambda x: np.frexp(x)[0]),
    "frexp_exponent": unary(lambda x: np.frexp(x)[1] * np.isfinite(x)),
    "modf_fraction": unary(lambda x: np.modf(x)[0]),
    "modf_whole": unary(lambda x: np.modf(x)[1]),
}

COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
EXACT = "add subtract bitwise_and bitwise_or bitwise_xor left_shift right_shift copysign ldexp "
EXACT += "logical_and logical_or logical_xor gcd lcm"
BINARY = {name: binary(getattr(np, name)) for name in EXACT.split() + COMPARISONS} | {
    "multiply": binary(multiply),
    "divide": binary(divide, loses_complex_extremes=True),
    "floor_divide": binary(np.floor_divide, "divisor"),
    "remainder": binary(np.remainder, "divisor"),
    "fmod": binary(np.fmod, "divisor"),
    "pow": binary(precisely(np.pow), "exponent", ulps=4, complex_ulps=32, has_complex_edges=False),
    "atan2": binary(precisely(np.atan2), ulps=4),
    "hypot": binary(precisely(np.hypot), ulps=4),
    "nextafter": binary(nextafter, has_steps=True),
    "logaddexp": binary(precisely(np.logaddexp), ulps=8),
    "maximum": binary(extremum(np.maximum, np.logical_and)),
    "minimum": binary(extremum(np.minimum, np.logical_or)),
    "fmax": binary(extremum(np.fmax, np.logical_and)),
    "fmin": binary(extremum(np.fmin, np.logical_or)),
    "make_complex": binary(make_complex),
    "isclose": binary(np.isclose, has_steps=True),
    "where_positive": binary(lambda a, b: np.where(np.greater(a, 0), a, b)),
}
