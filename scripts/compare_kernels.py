"""Compares the generated source of two commits, and fails if it differs."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RECORDS = ROOT / "build/kernels"

# At full size, a convolution that is planned as windows would evaluate its operands.
BENCHMARKS = {
    "workloads": [],
    "fast-math": ["--fast-math"],
    "small": ["--scale", "0.001"],
    "sweep": ["--sweep"],
    "layers": ["--nn", "softmax", "norm", "pool"],
    "convolutions": ["--nn", "conv_", "--scale", "0.016"],
}
# By the value of INGOT_TEST_SMALL_THRESHOLDS.
RANDOM_PROGRAMS = {0: 5, 1: 20, 2: 5}
GTEST_LINE = re.compile(r"^\[[ =A-Z-]{10}\].*\n", re.MULTILINE)


def output_of(*command: str | Path, **variables: str) -> str:
    environment = {**os.environ, **variables}
    return subprocess.check_output(command, cwd=ROOT, env=environment, text=True)


def listings(build: Path) -> Iterator[tuple[str, str]]:
    for target in ("cpu", "sm_90"):
        explain = (build / "ingot-bench", "--explain", "--target", target)
        for name, options in BENCHMARKS.items():
            yield f"{name}.{target}", output_of(*explain, *options, INGOT_DEVICE="cpu")
    for backend in ("cpu", "emulator"):
        for thresholds, programs in RANDOM_PROGRAMS.items():
            text = output_of(
                build / "tests/ingot-random-programs",
                "--gtest_filter=Seeds/*",
                INGOT_TEST_BACKEND=backend,
                INGOT_TEST_SMALL_THRESHOLDS=str(thresholds),
                INGOT_TEST_FIRST_SEED=str(100 * thresholds),
                INGOT_TEST_PROGRAMS=str(programs),
                INGOT_TEST_PRINT_KERNELS="1",
            )
            yield f"random-{thresholds}.{backend}", GTEST_LINE.sub("", text)


def record(tree: Path, folder: Path) -> None:
    build = 'source "$0/scripts/environment.sh" && build dev all >&2'
    subprocess.run(["bash", "-c", build, tree], check=True)
    texts = dict(listings(tree / "build/dev"))
    if empty := [name for name, text in texts.items() if "struct Arguments" not in text]:
        sys.exit(f"No kernels were printed for {', '.join(empty)}")
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        (folder / name).write_text(text)


def record_of(commit: str | None) -> Path:
    """Of the working tree if there is no commit."""
    if commit is None:
        record(ROOT, RECORDS / "working-tree")
        return RECORDS / "working-tree"
    folder = RECORDS / output_of("git", "rev-parse", "--verify", f"{commit}^{{commit}}").strip()
    if not folder.exists():
        with tempfile.TemporaryDirectory() as tree:
            output_of("git", "clone", "--quiet", "--shared", "--no-checkout", ROOT, tree)
            output_of("git", "-C", tree, "checkout", "--quiet", folder.name)
            (Path(tree) / ".venv").symlink_to(ROOT / ".venv")
            record(Path(tree), folder)
    return folder


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", help="a commit")
    parser.add_argument("new", nargs="?", help="a commit; the working tree by default")
    arguments = parser.parse_args()
    old, new = record_of(arguments.old), record_of(arguments.new)
    status = subprocess.call(["diff", "--unified", "--show-function-line=^----", old, new])
    kernels = sum(file.read_text().count("struct Arguments") for file in new.iterdir())
    print(f"{kernels} kernels: {'the records differ' if status else 'no change'}")
    return status


if __name__ == "__main__":
    sys.exit(main())
