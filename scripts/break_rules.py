"""Breaks the scheduler's rules in turn, and fails unless the random programs catch each.

A rule is broken in a copy of its source file. That one file is compiled, and linked ahead of the
library that is already built, so neither the sources nor the build change.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from random_programs import PROGRAM, ROOT, Batch, add_common_options, batches, run_batch

GTEST_HEADING = re.compile(r"^(Failed)?$|: Failure$")


@dataclass(frozen=True)
class Rule:
    """`edits` maps text that src/schedule has just once, all in one file, to what replaces it."""

    name: str
    backend: str
    edits: dict[str, str]


# overlap      A write that reads what it changes stores its right side first.
# in-place     A result takes over a buffer only if it reads that where it writes.
# live-buffer  A buffer lasts until its last reader.
# own-points   A stage joins a kernel only if it reads its results for its own point or row.
# same-domain  Reductions share a kernel only along the same axes.
# wrap         A remainder is dropped only where the index stays below the divisor.
# contraction  Only FastMath contracts a product and a sum.
# one-value    A short sum that is recomputed goes in index order everywhere.
# whole-rows   Rows with a later pass are not split across blocks.
# held-rows    A thread that holds its share of a row has lanes for all of it.
RULES = [
    Rule(
        "overlap",
        "cpu",
        {"if (whole.low > 0 || whole.high < 0) return false;": "if (whole.low != 0) return false;"},
    ),
    Rule("in-place", "cpu", {"(value.index == kernel.point_index && value.dtype": "(value.dtype"}),
    Rule("live-buffer", "cpu", {"std::max(number, last_needs[input])": "std::min(number, 1)"}),
    Rule("own-points", "cpu", {"return NotFusedReason::reads_other_points;": "{}"}),
    Rule(
        "same-domain",
        "cpu",
        {"are_same_size : group == stage)": "are_same_size : group.shape == stage.shape)"},
    ),
    Rule(
        "wrap",
        "cpu",
        {"if (range(rest).high < divisor) return": "if (range(rest).high <= divisor) return"},
    ),
    Rule(
        "contraction",
        "cpu",
        {"if (is_fast_math && (op ==": "if ((op ==", " && value.is_fast_math &&": " &&"},
    ),
    Rule("one-value", "emulator", {"step.kernel->has_short_rows() && std": "false && std"}),
    Rule(
        "whole-rows",
        "emulator",
        {"kernel_.has_short_rows() || kernel_.has_later_pass ||": "kernel_.has_short_rows() ||"},
    ),
    Rule(
        "held-rows",
        "emulator",
        {"mapping_.holds_rows ? 1 : ceil_div(wanted": "false ? 1 : ceil_div(wanted"},
    ),
]


def broken_source(rule: Rule) -> tuple[Path, str]:
    for source in (ROOT / "src/schedule").rglob("*.cpp"):
        text = source.read_text()
        if all(text.count(old) == 1 for old in rule.edits):
            for old, new in rule.edits.items():
                text = text.replace(old, new)
            return source, text
    sys.exit(f"{rule.name}: no file of src/schedule has each of {list(rule.edits)} just once")


def with_output(words: list[str], output: Path) -> list[str]:
    place = words.index("-o") + 1
    return [*words[:place], str(output), *words[place + 1 :]]


class Builder:
    """Repeats the commands of a build on other files."""

    def __init__(self, build: Path) -> None:
        self.build = build
        self.units = json.loads((build / "compile_commands.json").read_text())
        ninja = ["ninja", "-C", str(build), "-t", "commands", "-s", PROGRAM]
        command = subprocess.run(ninja, capture_output=True, text=True, check=True).stdout
        self.link = [word for word in shlex.split(command) if word not in (":", "&&")]

    def compile_command(self, source: Path, copy: Path) -> list[str]:
        """For `copy` in place of `source`, which a unity build includes in a larger unit."""
        for unit in self.units:
            file = Path(unit["file"])
            if file != source:
                if "Unity" not in file.parts or str(source) not in (text := file.read_text()):
                    continue
                including = copy.with_name(file.name)
                including.write_text(text.replace(str(source), str(copy)))
                copy = including
            words = shlex.split(unit["command"])
            return [str(copy) if word == str(file) else word for word in words]
        sys.exit(f"{self.build} is not a build of {source}")

    def broken_program(self, rule: Rule, folder: Path) -> Path:
        folder.mkdir()
        source, text = broken_source(rule)
        copy, compiled, program = folder / source.name, folder / "broken.o", folder / "broken"
        copy.write_text(text)
        compile_ = with_output(self.compile_command(source, copy), compiled)
        subprocess.run([*compile_, "-O0", "-w"], cwd=self.build, check=True)
        compiler, *arguments = with_output(self.link, program)
        subprocess.run([compiler, str(compiled), *arguments], cwd=self.build, check=True)
        return program


class Hunt:
    """Runs batches on the broken programs until each has been caught."""

    def __init__(self, sound: Path, broken: dict[str, Path]) -> None:
        self.sound = sound
        self.uncaught = dict(broken)

    def try_batch(self, batch: Batch) -> None:
        """One worker takes all the rules in turn, since most of their kernels are the same."""
        for rule in RULES:
            program = self.uncaught.get(rule.name)
            if program is None or rule.backend != batch.backend:
                continue
            outcome = run_batch(program, batch, "--gtest_fail_fast", INGOT_TEST_SHRINK_RUNS="0")
            for seed, failure in outcome.failures.items():
                self.confirm(rule, batch.only(seed), failure)

    def confirm(self, rule: Rule, single: Batch, failure: str) -> None:
        if run_batch(self.sound, single).agreed != 1:
            print(f"This fails with no rule broken: {single.command(self.sound)}", flush=True)
        elif self.uncaught.pop(rule.name, None):
            symptom = next(line for line in failure.splitlines() if not GTEST_HEADING.search(line))
            print(f"{rule.name}: caught by seed {single.seeds.start}: {symptom}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="RULE", help="by default all of them")
    add_common_options(parser)
    parser.add_argument("--programs", type=int, default=2000, help="at most, for each rule")
    options = parser.parse_args()
    rules = {rule.name: rule for rule in RULES}
    if unknown := set(options.names) - set(rules):
        parser.error(f"no rule is called {', '.join(unknown)}; there are {', '.join(rules)}")
    build = options.build.resolve()
    if not (build / PROGRAM).exists():
        parser.error(f"{build / PROGRAM} is not built")
    os.environ.setdefault("INGOT_CACHE_DIR", str(build / "random-kernel-cache"))
    builder = Builder(build)

    names = options.names or list(rules)
    seeds = range(options.programs)
    work = [
        batch
        for backend in {rules[name].backend for name in names}
        for batch in batches(backend, seeds)
    ]
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as pool:
        programs = pool.map(
            lambda name: builder.broken_program(rules[name], Path(scratch) / name), names
        )
        hunt = Hunt(build / PROGRAM, dict(zip(names, programs, strict=True)))
        list(pool.map(hunt.try_batch, sorted(work, key=lambda batch: batch.seeds.start)))
    if hunt.uncaught:
        sys.exit(f"Not caught in {options.programs} programs: {', '.join(hunt.uncaught)}")
    print(f"All {len(names)} broken rules were caught")


if __name__ == "__main__":
    main()
