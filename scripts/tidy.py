"""Runs clang-tidy over many files at a time.

Usage: tidy.py BUILD_DIR FILE...

Nearly all of clang-tidy's time goes on the standard library's headers, so files are linted
together as one translation unit that includes them all. A file whose local names clash with an
earlier file's moves to a further unit.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
KERNELS = ROOT / "runtime_kernels"
# Its many local names lie directly in the namespace ingot, as do some of other folders.
OPERATIONS = ROOT / "src/ops"
# Kernel code is linted after the emulator's definitions of what CUDA builds in.
CUDA_BUILTINS = ROOT / "tests/emulator/kernel/cuda.hpp"

# clang-tidy wants at least one check; this one costs nothing.
PARSE_ONLY = "--checks=-*,misc-unused-alias-decls"
MAIN = re.compile(r"^int main\(", re.MULTILINE)
ERROR = re.compile(r"^(\S+?):\d+:\d+: error: .*\[clang-diagnostic-error\]$", re.MULTILINE)


def compiler_flags(build: Path) -> list[str]:
    """Every include path and definition that the build uses."""
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = (entry["command"].replace("-isystem ", "-isystem") for entry in entries)
    words = chain.from_iterable(map(shlex.split, commands))
    return [
        "-std=c++20",
        *dict.fromkeys(w for w in words if w.startswith(("-I", "-isystem", "-D"))),
    ]


def is_kernel_code(file: Path) -> bool:
    return file.parent in (KERNELS, CUDA_BUILTINS.parent)


class Linter:
    def __init__(self, build: Path) -> None:
        self.flags = compiler_flags(build)

    def run(self, files: list[Path], *options: str) -> subprocess.CompletedProcess[str]:
        included = [CUDA_BUILTINS, *files] if is_kernel_code(files[0]) else files
        with tempfile.NamedTemporaryFile("w", suffix=".cpp") as unit:
            for number, file in enumerate(included):
                lines = [f'#include "{file}"']
                if MAIN.search(file.read_text()):
                    # Renaming each main() lets programs share a unit.
                    lines = [f"#define main main_{number}", *lines, "#undef main"]
                unit.writelines(f"{line}  // NOLINT\n" for line in lines)
            unit.flush()
            command = ["clang-tidy", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", *options]
            command += [unit.name, "--", *self.flags, "-w", "-ferror-limit=0"]
            return subprocess.run(command, capture_output=True, text=True, check=False)

    def errors(self, files: list[Path]) -> list[str]:
        return ERROR.findall(self.run(files, PARSE_ONLY).stdout) if len(files) > 1 else []

    def units(self, files: list[Path], errors: list[str]) -> list[list[Path]]:
        """Splits `files` into lists that compile together. A broken file ends up alone."""
        kept, moved = files, []
        while errors:
            clashing = [file for file in kept[1:] if str(file) in errors] or kept[len(kept) // 2 :]
            kept = [file for file in kept if file not in clashing]
            moved += clashing
            errors = self.errors(kept)
        return [kept, *self.units(moved, self.errors(moved))] if moved else [kept]

    def check(self, files: list[Path]) -> list[subprocess.CompletedProcess[str]]:
        """A result for each unit. Most families compile as one, which then needs no trial."""
        whole = self.run(files)
        errors = ERROR.findall(whole.stdout)
        if not errors or len(files) == 1:
            return [whole]
        print(f"clang-tidy splits a unit and starts again, for an error in {errors[0]}")
        return [self.run(unit) for unit in self.units(files, errors)]


def family(file: Path) -> str:
    """Files of one family seldom share a local name."""
    if is_kernel_code(file):
        return KERNELS.name
    if file.is_relative_to(OPERATIONS):
        return OPERATIONS.name
    top = file.relative_to(ROOT).parts[0]
    return {"include": "src", "tools": "bench"}.get(top, top)


def reading_order(file: Path) -> tuple[bool, bool, Path]:
    """Headers come first. The distributed component comes last, since it overloads core names."""
    is_distributed = re.search(r"dist\b|sharded", str(file.relative_to(ROOT))) is not None
    return is_distributed, file.suffix != ".hpp", file


def folders(files: list[Path]) -> list[list[Path]]:
    """The files by family."""
    groups: dict[str, list[Path]] = {}
    for file in sorted(files, key=reading_order):
        groups.setdefault(family(file), []).append(file)
    return list(groups.values())


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    linter = Linter(Path(sys.argv[1]))
    files = [Path(name).resolve() for name in sys.argv[2:] if name.endswith((".cpp", ".hpp"))]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        families = sorted(folders(files), key=len, reverse=True)
        results = list(chain.from_iterable(pool.map(linter.check, families)))
    failures = [result for result in results if result.returncode != 0]
    for failure in failures:
        print(failure.stdout or failure.stderr, end="")
    print(f"clang-tidy read {len(files)} files as {len(results)} units; {len(failures)} failed")
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    main()
