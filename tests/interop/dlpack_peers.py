"""Exchanges tensors with NumPy or PyTorch through DLPack, in both directions.

Usage: dlpack_peers.py BRIDGE numpy|torch-cpu|torch-cuda
"""

import ctypes
import sys
import weakref
from typing import Any, NoReturn

SKIPPED = 77
# A capsule keeps a pointer to its name, so these must last.
FRESH = b"dltensor_versioned"
USED = b"used_dltensor_versioned"

python = ctypes.pythonapi
python.PyCapsule_New.restype = ctypes.py_object
python.PyCapsule_New.argtypes = [ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p]
python.PyCapsule_GetPointer.restype = ctypes.c_void_p
python.PyCapsule_GetPointer.argtypes = [ctypes.py_object, ctypes.c_char_p]
python.PyCapsule_SetName.argtypes = [ctypes.py_object, ctypes.c_char_p]


def skip(reason: str) -> NoReturn:
    print(f"Skipped, since {reason}")
    sys.exit(SKIPPED)


def hand_over(tensor: Any) -> ctypes.c_void_p:
    """The tensor's struct, which the caller now owns."""
    capsule = tensor.__dlpack__(max_version=(1, 0))
    pointer = python.PyCapsule_GetPointer(capsule, FRESH)
    python.PyCapsule_SetName(capsule, USED)
    return ctypes.c_void_p(pointer)


class Exported:
    """One of Ingot's tensors, in the form that from_dlpack takes."""

    def __init__(self, pointer: int, device: tuple[int, int]) -> None:
        self.pointer = pointer
        self.device = device

    def __dlpack__(self, **_: Any) -> Any:
        return python.PyCapsule_New(self.pointer, FRESH, None)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.device


class Peer:
    def __init__(self, name: str, bridge: str) -> None:
        self.is_torch = name.startswith("torch")
        self.device = "cuda" if name.endswith("cuda") else "cpu"
        try:
            self.library: Any = __import__(name.split("-")[0])
        except ImportError:
            skip("PyTorch is not installed")
        if self.is_torch and self.library.__version__ < (2, 9):
            skip("PyTorch has DLPack 1 only from version 2.9")
        if self.device == "cuda" and not self.library.cuda.is_available():
            skip("there is no GPU")
        self.ingot = ctypes.CDLL(bridge)
        self.ingot.double_in_place.restype = ctypes.c_bool
        self.ingot.bytes_in_use.restype = ctypes.c_int64

    def matrix(self, dtype: str = "float32") -> Any:
        rows = [[4 * row + column for column in range(4)] for row in range(3)]
        return self.library.asarray(rows, dtype=getattr(self.library, dtype), device=self.device)

    def address(self, tensor: Any) -> int:
        return int(tensor.data_ptr() if self.is_torch else tensor.ctypes.data)

    def through(self, name: str, tensor: Any) -> Any:
        function = getattr(self.ingot, name)
        function.restype = ctypes.c_void_p
        pointer = function(hand_over(tensor))
        return self.library.from_dlpack(Exported(pointer, tensor.__dlpack_device__()))


def check_every_dtype_shares_its_memory(peer: Peer) -> None:
    dtypes = ["bool", "complex64", "complex128", "float16", "float32", "float64"]
    dtypes += [f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)]
    for dtype in dtypes + ["bfloat16"] * peer.is_torch:
        view = peer.matrix(dtype)[1:, 1::2]
        back = peer.through("transposed", view)
        assert back.dtype == view.dtype and back.device == view.device, dtype
        assert peer.address(back) == peer.address(view), dtype
        assert back.tolist() == view.T.tolist(), dtype


def check_writes_go_both_ways(peer: Peer) -> None:
    matrix = peer.matrix()
    matrix += 1
    assert peer.ingot.double_in_place(hand_over(matrix[:, 1]))
    peer.through("transposed", matrix)[0, 2] = -1
    assert matrix.tolist() == [[1, 4, 3, 4], [5, 12, 7, 8], [-1, 20, 11, 12]]


def check_ingot_frees_its_memory_with_the_tensor(peer: Peer) -> None:
    before = peer.ingot.bytes_in_use()
    result = peer.through("squared", peer.matrix()[2])
    assert result.tolist() == [64, 81, 100, 121]
    assert peer.ingot.bytes_in_use() == before + 16
    del result
    assert peer.ingot.bytes_in_use() == before


def check_numpy_is_held_and_obeyed(peer: Peer) -> None:
    matrix = peer.matrix()
    alive = weakref.ref(matrix)
    back = peer.through("transposed", matrix[::-1, ::-2])
    matrix.flags.writeable = False
    assert not peer.ingot.double_in_place(hand_over(matrix))
    assert not peer.through("transposed", matrix).flags.writeable
    del matrix
    assert back.tolist() == [[11, 7, 3], [9, 5, 1]] and alive() is not None
    del back
    assert alive() is None


def check_torch_is_waited_for_and_released(peer: Peer) -> None:
    torch = peer.library
    before = torch.cuda.memory_allocated()
    large = torch.zeros(1 << 26, device="cuda")
    for _ in range(50):
        large += 1
    result = peer.through("squared", large[-4:])
    del large
    assert torch.cuda.memory_allocated() == before
    assert result.tolist() == [2500] * 4


def main() -> None:
    peer = Peer(sys.argv[2], sys.argv[1])
    check_every_dtype_shares_its_memory(peer)
    check_writes_go_both_ways(peer)
    check_ingot_frees_its_memory_with_the_tensor(peer)
    if not peer.is_torch:
        check_numpy_is_held_and_obeyed(peer)
    if peer.device == "cuda":
        check_torch_is_waited_for_and_released(peer)
    print(f"Ingot and {sys.argv[2]} {peer.library.__version__} agree")


if __name__ == "__main__":
    main()
