"""Runs random programs on all cores, and fails on a mismatch or on anything they do not reach.

Example: random_programs.py gpu=2000 cpu=4000 emulator=4000
         random_programs.py --loops cpu=500
"""

import argparse
import os
import re
import subprocess
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = "tests/ingot-random-programs"
CORES = len(os.sched_getaffinity(0))
# `cpu` compiles every kernel, and `interpreter` none.
BACKENDS = ("cpu", "interpreter", "emulator", "gpu")

# One process runs a batch. Batches take these values of INGOT_TEST_SMALL_THRESHOLDS in turn.
BATCH = 25
THRESHOLDS = (1, 1, 2, 1, 1, 1, 0, 1)
BATCH_SECONDS = 600

STARTED = re.compile(r"^\[ RUN      \] (?:Seeds|Loops)/\S+/(\d+)\n", re.MULTILINE)
ENDED = re.compile(r"^\[ +(OK|FAILED) +\] (?:Seeds|Loops)/.*\((\d+) ms\)$", re.MULTILINE)
REACHED = re.compile(r"^reached (\S+) (\S+) (\d+)$", re.MULTILINE)


@dataclass(frozen=True)
class Batch:
    backend: str
    seeds: range
    loops: bool = False

    def settings(self) -> dict[str, str]:
        thresholds = THRESHOLDS[self.seeds.start // BATCH % len(THRESHOLDS)]
        interprets = self.backend == "interpreter"
        return {
            "INGOT_TEST_BACKEND": "cpu" if interprets else self.backend,
            "INGOT_TIER": "interpreted" if interprets else "compiled",
            "INGOT_TEST_SMALL_THRESHOLDS": str(thresholds),
            "INGOT_TEST_FIRST_SEED": str(self.seeds.start),
            "INGOT_TEST_LOOPS" if self.loops else "INGOT_TEST_PROGRAMS": str(len(self.seeds)),
            "GTEST_FILTER": "Loops/*" if self.loops else "Seeds/*",
        }

    def only(self, seed: int) -> "Batch":
        return replace(self, seeds=range(seed, seed + 1))

    def command(self, program: Path) -> str:
        return " ".join([*map("=".join, self.settings().items()), str(program)])


@dataclass
class Outcome:
    """`failures` says what went wrong, by seed."""

    batch: Batch
    agreed: int = 0
    seconds: float = 0
    failures: dict[int, str] = field(default_factory=dict)
    reached: Counter[tuple[str, str]] = field(default_factory=Counter)

    def add(self, other: "Outcome") -> None:
        self.agreed += other.agreed
        self.seconds += other.seconds
        self.failures.update(other.failures)
        self.reached.update(other.reached)


def batches(backend: str, seeds: range, loops: bool = False) -> Iterator[Batch]:
    """They start at multiples of BATCH, so that a seed's thresholds depend on it alone."""
    for start in range(seeds.start - seeds.start % BATCH, seeds.stop, BATCH):
        yield Batch(backend, range(max(start, seeds.start), min(start + BATCH, seeds.stop)), loops)


def run_batch(program: Path, batch: Batch, *options: str, **variables: str) -> Outcome:
    """Runs it until it ends, crashes or hangs."""
    # Two threads show races between tasks, and more would only take each other's cores.
    environment = {"INGOT_THREADS": "2", **os.environ, **batch.settings(), **variables}
    started = time.monotonic()
    result = subprocess.run(
        ["timeout", str(BATCH_SECONDS), program, *options],
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        check=False,
    )
    outcome = Outcome(batch, seconds=time.monotonic() - started)
    ending = f"the process ended with status {result.returncode}"
    _, *parts = STARTED.split(result.stdout)
    for seed, text in zip(parts[::2], parts[1::2], strict=True):
        ended = ENDED.search(text)
        if ended and ended[1] == "OK":
            outcome.agreed += 1
        else:
            outcome.failures[int(seed)] = text[: ended.start()] if ended else text + ending
    if not outcome.failures and (result.returncode != 0 or not parts):
        outcome.failures[batch.seeds[-1]] = result.stdout[-2000:] + ending
    for group, name, count in REACHED.findall(result.stdout):
        outcome.reached[group, name] = int(count)
    return outcome


def run_to_the_end(program: Path, batch: Batch, deadline: float) -> Outcome:
    """Runs every seed, going on in a new process after one that crashes."""
    total = Outcome(batch)
    while batch.seeds and time.monotonic() < deadline:
        outcome = run_batch(program, batch, INGOT_TEST_COVERAGE="0" if batch.loops else "1")
        total.add(outcome)
        for seed, failure in outcome.failures.items():
            print(f"FAILED: {batch.only(seed).command(program)}\n{failure}\n", flush=True)
        done = max([batch.seeds.start + outcome.agreed + len(outcome.failures), *outcome.failures])
        batch = replace(batch, seeds=range(done, batch.seeds.stop))
    return total


def report(total: Outcome, lists_counts: bool) -> bool:
    """Prints how one back end fared, and returns whether all is well."""
    seeds = total.batch.seeds
    left = len(seeds) - total.agreed - len(total.failures)
    print(
        f"{total.batch.backend}, seeds {seeds.start} to {seeds.stop - 1}: {total.agreed} agree, "
        f"{len(total.failures)} fail, {left} not run; {total.seconds:.0f} s in their processes"
    )
    for group, entries in groupby(sorted(total.reached.items()), lambda entry: entry[0][0]):
        counts = {name: count for (_, name), count in entries}
        missed = [name for name, count in counts.items() if count == 0]
        rarest = sorted(counts, key=counts.__getitem__)[: None if lists_counts else 3]
        print(
            f"  {group:10}{len(counts) - len(missed):3} of {len(counts):2}",
            f"MISSED: {', '.join(missed)};" if missed else "",
            "rarest:",
            ", ".join(f"{name} {counts[name]}" for name in rarest),
        )
    # Loops use few operations, so they need not reach everything.
    is_covered = total.batch.loops or (bool(total.reached) and all(total.reached.values()))
    return total.agreed == len(seeds) and is_covered


def share(text: str) -> tuple[str, int]:
    backend, _, count = text.partition("=")
    if backend not in BACKENDS or not count.isdigit() or int(count) == 0:
        raise argparse.ArgumentTypeError(f"'{text}' is not like cpu=500, for one of {BACKENDS}")
    return backend, int(count)


def add_common_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--build", type=Path, default=ROOT / "build/dev", help="a built tree")
    parser.add_argument("--jobs", type=int, default=CORES, help="processes at a time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shares", nargs="+", type=share, metavar="BACKEND=COUNT")
    add_common_options(parser)
    parser.add_argument("--first-seed", type=int, default=0, help="no two programs share a seed")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="start none later")
    parser.add_argument("--counts", action="store_true", help="list how often each was reached")
    parser.add_argument("--loops", action="store_true", help="run programs that are loops")
    options = parser.parse_args()
    program = options.build / PROGRAM
    if not program.exists():
        parser.error(f"{program} is not built")
    os.environ.setdefault("INGOT_CACHE_DIR", str(options.build.resolve() / "random-kernel-cache"))

    totals = []
    # Back ends advance together, so that cores are busy while others wait for a GPU.
    by_progress = defaultdict(list)
    first = options.first_seed
    for backend, count in options.shares:
        total = Outcome(Batch(backend, range(first, first + count), options.loops))
        totals.append(total)
        for batch in batches(backend, total.batch.seeds, options.loops):
            by_progress[(batch.seeds.start - first) / count].append((total, batch))
        first += count
    work = [entry for progress in sorted(by_progress) for entry in by_progress[progress]]

    started = time.monotonic()
    deadline = started + options.seconds
    with ThreadPoolExecutor(options.jobs) as pool:
        runs = [(total, pool.submit(run_to_the_end, program, b, deadline)) for total, b in work]
        for total, run in runs:
            total.add(run.result())
    verdicts = [report(total, options.counts) for total in totals]
    print(f"{'Passed' if all(verdicts) else 'FAILED'} in {time.monotonic() - started:.0f} s")
    sys.exit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
