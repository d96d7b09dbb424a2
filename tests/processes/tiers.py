"""CPU kernels start in the interpreter, and any compiler takes over in the background.

Usage: tiers.py PROGRAM [UNITTEST_OPTION...]
"""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "scripts"))
from check_messages import note_printed  # noqa: E402

PROGRAM = Path(sys.argv[1]).resolve()
EVERYDAY = "[3, 3, 5, 7] [3, 2, 2] [1, 0, 2, 1] [0, 2, 2, 3] [20, 1, 7, 7] [51, 0, 34, 34] "
NOTHING_COMPILED = "0 compiled, 0 cached\n"


class Tiers(unittest.TestCase):
    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.temporary = self.scratch / "temporary"
        self.temporary.mkdir()
        self.variables = {k: v for k, v in os.environ.items() if not k.startswith("INGOT_")}
        self.variables |= {
            "INGOT_DEVICE": "cpu",
            "INGOT_CACHE_DIR": str(self.scratch / "cache"),
            "TMPDIR": str(self.temporary),
        }

    def output(self, scenario: str, **variables: str) -> str:
        result = subprocess.run(
            (PROGRAM, scenario),
            env=self.variables | variables,
            cwd=self.scratch,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=120,
            check=True,
        )
        # After `_exit` it is the compile's own shell that tidies up.
        deadline = time.monotonic() + (10 if scenario == "quick-exit" else 0)
        while any(self.temporary.iterdir()) and time.monotonic() < deadline:
            time.sleep(0.01)
        self.assertEqual(list(self.temporary.iterdir()), [])
        note_printed(result.stdout)
        return result.stdout

    def use_compiler(self, script: str) -> None:
        """It first writes its process id to the file `started`."""
        path = self.scratch / "c++"
        started = self.scratch / "started"
        path.write_text(
            f"#!/bin/sh\necho $$ >{started}.new; mv {started}.new {started}\n{script}\n"
        )
        path.chmod(0o700)
        self.variables["INGOT_CXX"] = str(path)

    def test_a_short_program_never_runs_the_compiler(self) -> None:
        self.use_compiler("exit 1")
        self.assertEqual(self.output("everyday"), EVERYDAY + NOTHING_COMPILED)
        self.assertFalse((self.scratch / "started").exists())

    def test_with_no_compiler_all_but_user_kernels_work_in_silence(self) -> None:
        self.assertEqual(self.output("everyday", PATH="/nowhere"), EVERYDAY + NOTHING_COMPILED)
        self.assertEqual(self.output("for-a-second", PATH="/nowhere"), NOTHING_COMPILED)
        self.assertRegex(
            self.output("user-kernel", PATH="/nowhere"), r"^error: .*apt install g\+\+"
        )
        self.assertEqual(self.output("user-kernel", INGOT_TIER="interpreted"), "2\n")

    def test_the_compiler_takes_over_a_hot_loop_and_the_cache_keeps_its_work(self) -> None:
        self.assertEqual(self.output("until-compiled"), "1 compiled, 0 cached\n")
        self.assertEqual(self.output("until-compiled"), "0 compiled, 1 cached\n")
        self.assertEqual(self.output("until-compiled", PATH="/nowhere"), "0 compiled, 1 cached\n")

    def test_a_compile_that_has_ended_is_kept_at_exit(self) -> None:
        self.use_compiler(f'sleep 0.2; g++ "$@"; : >{self.scratch}/ended')
        self.assertEqual(self.output("idle-until-exit"), "")
        self.assertEqual(self.output("until-compiled"), "0 compiled, 1 cached\n")

    def test_a_compile_that_has_ended_leaves_no_folder_and_no_zombie(self) -> None:
        self.assertEqual(self.output("subreaper", INGOT_CACHE_SIZE="0"), "it had no child\n")
        self.use_compiler(f'g++ "$@"; : >{self.scratch}/ended')
        self.assertEqual(self.output("idle-until-quick-exit"), "")

    def test_taking_over_does_not_deadlock_with_the_loader(self) -> None:
        self.assertEqual(self.output("while-loading"), "")

    def test_a_variable_forces_a_tier(self) -> None:
        self.assertEqual(self.output("for-a-second", INGOT_TIER="interpreted"), NOTHING_COMPILED)
        self.assertRegex(self.output("everyday", INGOT_TIER="compiled"), r"\] [1-9]\d* compiled")
        self.assertRegex(self.output("everyday"), r"\] 0 compiled, [1-9]\d* cached")
        self.assertEqual(
            self.output("everyday", INGOT_TIER="interpreted"), EVERYDAY + NOTHING_COMPILED
        )
        refusal = "error: INGOT_TIER: 'fast' is not interpreted or compiled\n"
        self.assertEqual(self.output("everyday", INGOT_TIER="fast"), refusal)

    def test_failures_in_the_background_are_reported_once(self) -> None:
        self.use_compiler("echo out of order; exit 1")
        output = self.output("for-a-second")
        self.assertEqual(output.count("a kernel stays in the interpreter"), 1, output)
        self.assertIn("out of order", output)
        self.assertTrue(output.endswith(NOTHING_COMPILED), output)

    def test_a_compile_does_not_keep_the_programs_pipes_open(self) -> None:
        self.use_compiler("exec sleep 100")
        self.assertEqual(self.output("pipe"), "it ended\n")

    def test_exit_stops_a_compile(self) -> None:
        self.expect_compile_stopped("until-started")

    def test_a_quick_exit_stops_a_compile(self) -> None:
        self.expect_compile_stopped("quick-exit")

    def expect_compile_stopped(self, scenario: str) -> None:
        self.use_compiler("exec sleep 100")
        start = time.monotonic()
        self.assertEqual(self.output(scenario), "")
        self.assertLess(time.monotonic() - start, 20)
        command = Path("/proc", (self.scratch / "started").read_text().strip(), "cmdline")
        # It is no child of the program, so it may not have been reaped yet.
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            self.assertEqual(command.read_text(), "")

    def test_a_fork_neither_waits_for_a_compile_nor_disturbs_it(self) -> None:
        self.use_compiler(f'until [ -e {self.scratch}/go-on ]; do sleep 0.01; done; exec g++ "$@"')
        self.assertEqual(self.output("fork"), "it had one child\n1 compiled, 0 cached\n")


if __name__ == "__main__":
    unittest.main(argv=[sys.argv[0], *sys.argv[2:]])
