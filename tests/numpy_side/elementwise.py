"""Usage: elementwise.py SUITE FILE. Prints a suite's cases, and writes their arrays to the file.

    operand NAME DTYPE OFFSET
    case OPERATION RESULT ULPS OFFSET OPERAND...

RESULT is a dtype or "TypeError". OFFSET counts 8-byte words in the file, and is -1 where only the
dtype is to be checked. Elements are widened to uint64, float64 or complex128.

Two operands of different dtypes are cast and then meet the function of one dtype, so the "pairs"
suites have values for a sample of them. INGOT_TEST_ALL_PAIRS=1 asks for all.
"""

import os
import sys
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import BinaryIO

import numpy as np
from elementwise_operands import COMPLEX, DTYPES, NUMBERS, SIGNED, Operand, operand, rounded
from elementwise_reference import BINARY, COMPARISONS, UNARY, Reference, astype


@dataclass
class Case:
    operation: str
    operands: list[Operand]
    result: str
    ulps: int = 0
    values: np.ndarray | None = None


def result_dtype(reference: Reference, operands: list[Operand]) -> str:
    """A bfloat16 promotes as a float16 does, and the two together to float32."""
    dtypes = [x.dtype for x in operands]
    stand_in = "float32" if "float16" in dtypes else "float16"
    arguments = [
        np.asarray(x.values, stand_in) if x.dtype == "bfloat16" else x.values for x in operands
    ]
    try:
        name = reference.function(*arguments).dtype.name
    except TypeError:
        return "TypeError"
    return "bfloat16" if name == "float16" and "bfloat16" in dtypes else name


def make_case(name: str, sources: list[str | Operand], has_values: bool = True) -> Case:
    """Each source is a dtype or a weak number."""
    reference = (UNARY | BINARY)[name]
    is_complex = any(x in COMPLEX or x is NUMBERS[-1] for x in sources)
    roles = reference.roles
    if is_complex and not reference.has_complex_edges:
        roles = ("moderate", "other_moderate")[: len(roles)]
    if sources[-1] in COMPLEX or sources[-1] is NUMBERS[-1]:
        roles = tuple(role + "_within_range" * reference.loses_complex_extremes for role in roles)
    operands = [
        source if isinstance(source, Operand) else operand(role, source)
        for role, source in zip(roles, sources, strict=True)
    ]
    result = result_dtype(reference, operands)
    if result == "TypeError" or not has_values or (reference.has_steps and "bfloat16" in sources):
        return Case(name, operands, result)
    values = rounded(reference.function(*[x.values for x in operands]), result)
    ulps = reference.complex_ulps if is_complex else reference.ulps
    return Case(name, operands, result, ulps, values)


def casts() -> Iterator[Case]:
    for source, target in product(DTYPES, DTYPES):
        x = operand("varied", source)
        values = rounded(x.values, target) if target == "bfloat16" else astype(x.values, target)
        yield Case("astype", [x], target, 0, values)


def is_sampled(index: int, stride: int) -> bool:
    return index % stride == 0 or os.environ.get("INGOT_TEST_ALL_PAIRS") == "1"


def has_own_code(name: str, pair: set[str]) -> bool:
    """Whether the operation does more with the pair than cast it to one dtype."""
    if name in COMPARISONS:
        return pair in ({"uint64", SIGNED[0]}, {"uint64", SIGNED[-1]})
    if name in ("multiply", "divide"):
        return len(pair & set(COMPLEX)) == 1 and bool(pair & {"int8", "float32", "float64"})
    return name == "ldexp" and "int64" in pair


def pairs(first: str) -> Iterator[Case]:
    mixed = [(a, b) for a, b in product(DTYPES, DTYPES) if a != b]
    for index, ((a, b), name) in enumerate(product(mixed, BINARY)):
        if a == first:
            yield make_case(name, [a, b], is_sampled(index, 31) or has_own_code(name, {a, b}))


def numbers() -> Iterator[Case]:
    for index, (dtype, number, name) in enumerate(product(DTYPES, NUMBERS, BINARY)):
        yield make_case(name, [dtype, number], is_sampled(index, 41))
        yield make_case(name, [number, dtype], is_sampled(index + 20, 41))


SUITES: dict[str, Callable[[], Iterator[Case]]] = {
    "unary": lambda: (make_case(name, [dtype]) for dtype, name in product(DTYPES, UNARY)),
    "binary": lambda: (make_case(name, [dtype] * 2) for dtype, name in product(DTYPES, BINARY)),
    "casts": casts,
    "numbers": numbers,
    **{f"pairs_{dtype}": partial(pairs, dtype) for dtype in DTYPES},
}


def store(file: BinaryIO, values: np.ndarray | None) -> int:
    if values is None:
        return -1
    offset = file.tell() // 8
    wide = {"f": np.float64, "c": np.complex128}.get(values.dtype.kind, np.uint64)
    file.write(values.astype(wide).tobytes())
    return offset


def main() -> None:
    warnings.simplefilter("ignore")
    suite, path = sys.argv[1:]
    known = {number.name for number in NUMBERS}
    with open(path, "wb") as file:
        for case in SUITES[suite]():
            for x in case.operands:
                if x.name not in known:
                    known.add(x.name)
                    print("operand", x.name, x.dtype, store(file, x.values))
            names = [x.name for x in case.operands]
            print("case", case.operation, case.result, case.ulps, store(file, case.values), *names)


if __name__ == "__main__":
    main()
