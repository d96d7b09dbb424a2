"""Writes .npz files into a folder, in each way that Python's zipfile lays an archive out."""

import io
import sys
import warnings
import zipfile
from pathlib import Path
from typing import BinaryIO

import numpy as np

ARRAYS = {
    "empty": np.zeros((0, 3), np.float32),
    "folder/größe": np.arange(6, dtype=">i2").reshape(2, 3).T,
    "scalar": np.complex64(1 - 2j),
}


class Pipe(io.BytesIO):
    """Makes zipfile put sizes after the contents."""

    def tell(self) -> int:
        raise OSError


def write(file: Path | BinaryIO, method: int = zipfile.ZIP_STORED) -> None:
    with zipfile.ZipFile(file, "w", method) as archive:
        archive.comment = b"a comment"
        archive.mkdir("folder")
        # The second member of a name replaces the first.
        for name, array in [("scalar", np.int8(0)), *ARRAYS.items()]:
            with archive.open(name + ".npy", "w") as member:
                np.save(member, array)


def add_documents(file: Path) -> None:
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("meta.json", '{"epoch": 3}')
        archive.writestr("empty", "")
        archive.writestr("__MACOSX/._a.npy", b"\0\5\x16\7\0\2\0\0")


def main() -> None:
    warnings.filterwarnings("ignore", message="Duplicate name")
    folder = Path(sys.argv[1])
    np.savez(folder / "stored.npz", **ARRAYS)
    np.savez_compressed(folder / "deflated.npz", **ARRAYS)
    write(folder / "plain.npz")

    with zipfile.ZipFile(folder / "annotated.zip", "w") as archive:
        for name, count in [("a.npy", 3), ("bare", 2)]:
            with archive.open(name, "w") as member:
                np.save(member, np.arange(count))
    add_documents(folder / "annotated.zip")
    add_documents(folder / "documents.zip")

    others = {
        "meta": np.array({"lr": 1}),
        "none": np.array(None),
        "name": np.array("run"),
        "day": np.array("2024-01-05", "M8[D]"),
        "record": np.zeros(2, "i4,f8"),
    }
    with open(folder / "mixed.zip", "wb") as file:
        np.savez(file, allow_pickle=True, a=np.arange(3), **others, z=np.arange(2))
    with zipfile.ZipFile(folder / "mixed.zip", "a", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("notes.txt", "a note")
    with open(folder / "strings.zip", "wb") as file:
        np.savez(file, name=others["name"])

    pipe = Pipe()
    write(pipe, zipfile.ZIP_DEFLATED)
    (folder / "piped.npz").write_bytes(pipe.getvalue())

    # A hole takes no space, and puts every offset beyond 32 bits.
    with open(folder / "far.npz", "wb") as file:
        file.write(b"PK\3\4")
        file.seek(5 << 30)
        write(file)

    vars(zipfile)["ZIP64_LIMIT"] = 0
    np.savez_compressed(folder / "zip64.npz", **ARRAYS)


if __name__ == "__main__":
    main()
