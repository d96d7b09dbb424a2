"""Trades files with the safetensors package, and prints "absent" if there is none.

Usage: safetensors_peer.py OURS THEIRS NARROW

It writes THEIRS, and fails unless OURS holds the same. NARROW gets dtypes that Ingot lacks.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np

try:
    from safetensors import TensorSpec, deserialize, safe_open, serialize_file
except ImportError:
    print("absent", end="")
    sys.exit()

INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
TABLE = np.array([[0, 1, 2], [30, 40, 127]])
METADATA = {"format": "pt", "": "", 'say "\u00e9"': "two\nlines\0\U0001f600"}


def write(path: str, tensors: dict[str, tuple[str, np.ndarray]]) -> None:
    specs = {
        name: TensorSpec(dtype=dtype, shape=a.shape, data_ptr=a.ctypes.data, data_len=a.nbytes)
        for name, (dtype, a) in tensors.items()
    }
    serialize_file(specs, path, METADATA)


def contents(path: str) -> tuple[dict[str, Any], dict[str, str]]:
    with safe_open(path, framework="numpy") as file:
        return dict(deserialize(Path(path).read_bytes())), file.metadata()


def main() -> None:
    ours, theirs, narrow = sys.argv[1:]
    dtypes = ["bool", *INTEGERS, "float16", "float32", "float64", "complex64"]
    tensors = {dtype: (dtype, TABLE.astype(dtype)) for dtype in dtypes}
    tensors["bfloat16"] = ("bfloat16", (TABLE.astype("f4").view("u4") >> 16).astype("u2"))
    tensors["transposed"] = ("int32", TABLE.T.astype("int32", order="C"))
    tensors[""] = ("complex64", np.array(0.5 - 2j, "complex64"))
    tensors['\u00e9/\\"\t'] = ("float64", np.zeros((0, 3)))
    write(theirs, tensors)
    assert contents(ours) == contents(theirs), (contents(ours), contents(theirs))

    octets = TABLE.astype("uint8")
    write(narrow, {"eight": ("float8_e4m3fn", octets), "four": ("float4_e2m1fn_x2", octets)})


if __name__ == "__main__":
    main()
