"""Programs work with the libraries, compilers, limits and signals that they meet on other machines.

Usage: surroundings.py FOLDER [UNITTEST_OPTION...]

FOLDER holds the programs that are built from the sources beside this file.
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from collections.abc import Callable, Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "scripts"))
from check_messages import note_printed  # noqa: E402

FOLDER = Path(sys.argv[1]).resolve()
PROGRAM = FOLDER / "ingot-scenarios"
OTHER_BLAS = ROOT / "build/blas"
CORES = os.sched_getaffinity(0)
PATIENCE = 90
MEBIBYTE = 1 << 20


def wait_until(condition: Callable[[], object]) -> bool:
    deadline = time.monotonic() + PATIENCE / 6
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return bool(condition())


class ScenarioTest(unittest.TestCase):
    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.wrapper: tuple[str | Path, ...] = ()
        self.variables: dict[str, str | Path] = {}

    def start(self, *command: str | Path) -> subprocess.Popen[str]:
        """In a process group of its own."""
        inherited = {k: v for k, v in os.environ.items() if not k.endswith("_THREADS")}
        process = subprocess.Popen(
            (*self.wrapper, *command),
            env=inherited | {"INGOT_DEVICE": "cpu", "INGOT_TIER": "compiled"} | self.variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def finish(self, process: subprocess.Popen[str]) -> str:
        output, _ = process.communicate(timeout=PATIENCE)
        self.assertEqual(process.returncode, 0, output)
        return output.strip()

    def output(self, *arguments: str) -> str:
        return self.finish(self.start(PROGRAM, *arguments))

    def expect_success(self, *arguments: str) -> None:
        self.assertEqual(self.output(*arguments), "")

    def script(self, name: str, text: str) -> Path:
        path = self.scratch / name
        path.write_text(f"#!/bin/sh\n{text}\n")
        path.chmod(0o700)
        return path

    def use_empty_cache(self) -> None:
        self.variables["INGOT_CACHE_DIR"] = self.scratch / "cache"


class Blas(ScenarioTest):
    def libraries(self) -> Iterator[dict[str, str | Path]]:
        """The settings that choose each."""
        yield {"INGOT_CBLAS": "libopenblas.so.0"}
        for path in filter(None, os.environ.get("INGOT_TEST_CBLAS", "").split(":")):
            yield {"INGOT_CBLAS": path}
        if not OTHER_BLAS.exists():
            self.skipTest("for the other builds of BLAS, run scripts/unpack_blas")
        for path in (*OTHER_BLAS.glob("blis-*/libbl*.so.?"), OTHER_BLAS / "blas/libblas.so.3"):
            yield {"INGOT_CBLAS": path}
        for build in ("serial", "openmp"):
            path = OTHER_BLAS / f"openblas-{build}/libopenblas.so.0"
            yield {"INGOT_CBLAS": path}
            yield {"INGOT_CBLAS": FOLDER / "libingot-flexiblas.so", "FLEXIBLAS": path}

    def expect_with_each(self, scenario: str) -> None:
        for settings in self.libraries():
            with self.subTest(**settings):
                self.variables = {"OMP_NUM_THREADS": "2", "INGOT_THREADS": "3", **settings}
                self.expect_success(scenario)

    def test_products_are_right_on_several_threads(self) -> None:
        for settings in self.libraries():
            # BLIS starts a team for each product, which spins until all of it has a core at once.
            has_teams = "blis-pthread" in str(settings["INGOT_CBLAS"])
            runs = [("2", "32"), ("1", "2048")] if has_teams else [("2", "2048")]
            for team, matrices in runs:
                with self.subTest(team=team, **settings):
                    self.variables = {"OMP_NUM_THREADS": team, "INGOT_THREADS": "3", **settings}
                    self.expect_success("multiply-on-threads", matrices)

    def test_threads_do_not_wait_for_each_others_products(self) -> None:
        stand_in = FOLDER / "libingot-flexiblas.so"
        self.variables = {"INGOT_CBLAS": stand_in, "FLEXIBLAS": "libopenblas.so.0"}
        self.expect_success("multiply-side-by-side")

    def test_tiles_cover_a_product_for_any_number_of_threads(self) -> None:
        for threads in ("2", "3", "4", "7", "12", "200"):
            self.variables = {"INGOT_THREADS": threads}
            self.expect_success("multiply-in-tiles")

    def test_a_forked_child_multiplies(self) -> None:
        self.expect_with_each("multiply-around-fork")

    def test_a_large_factorisation_outlasts_forks_and_the_programs_mode(self) -> None:
        for settings in self.libraries():
            if "openblas" in str(settings["INGOT_CBLAS"]):
                with self.subTest(**settings):
                    self.variables = {"INGOT_THREADS": "3", **settings}
                    self.expect_success("factorise-around-fork")
                    self.expect_success("factorise-around-fork", "loaded-first")

    def test_fftw_is_not_left_to_abort(self) -> None:
        output = self.output("transform-in-little-room")
        self.assertEqual(output, "OutOfMemory: fft: no room for a plan of length 8388617")
        note_printed(output)

    def test_the_mode_of_its_own_threads_changes_nothing(self) -> None:
        self.expect_with_each("multiply-after-rounding-upwards")

    def test_a_fork_may_come_while_it_loads(self) -> None:
        for microseconds in range(0, 6000, 500):
            self.expect_success("fork-during-first-product", str(microseconds))


class AddressSpace(ScenarioTest):
    def setUp(self) -> None:
        super().setUp()
        self.variables["OMP_NUM_THREADS"] = "2"

    def test_the_pool_gives_way_to_loading_a_blas(self) -> None:
        self.expect_success("multiply-beside-pool")

    def test_the_pool_gives_way_to_a_blas_that_is_loaded(self) -> None:
        self.expect_success("multiply-again-beside-pool")

    def test_the_pool_gives_way_to_a_read(self) -> None:
        self.expect_success("read-beside-pool")

    def test_the_pool_gives_way_to_any_new(self) -> None:
        self.expect_success("new-beside-pool")

    def test_the_pool_gives_way_to_compiling_and_loading_kernels(self) -> None:
        expected = self.output("functions")
        self.use_empty_cache()
        self.assertEqual(self.output("compile-beside-pool"), expected)
        self.assertEqual(self.output("compile-beside-pool"), expected)

    def test_a_product_works_or_throws_under_any_limit(self) -> None:
        outputs = [self.output("multiply-with-no-room", str(m)) for m in range(20, 800, 60)]
        self.assertRegex(outputs[0], "^OutOfMemory: matmul: .* OMP_NUM_THREADS")
        self.assertEqual(outputs[-1], "")
        for output in filter(None, outputs):
            self.assertRegex(output, "^OutOfMemory: ")
            note_printed(output)

    def test_the_pool_leaves_most_of_it_to_others(self) -> None:
        self.wrapper = ("prlimit", f"--as={1024 * MEBIBYTE}")
        self.assertEqual(self.output("pool", "500"), "0 MiB pooled")


@unittest.skipIf(len(CORES) < 2, "there is one core")
class Cores(ScenarioTest):
    def test_a_pinned_first_user_gets_the_cores_of_the_process(self) -> None:
        self.assertEqual(self.output("workers-when-pinned"), self.output("workers"))

    def test_so_does_one_that_openmp_pinned_before_main(self) -> None:
        unpinned = self.output("workers")
        self.variables = {"LD_PRELOAD": "libgomp.so.1", "OMP_PROC_BIND": "true"}
        self.assertEqual(self.output("workers"), unpinned)

    def test_a_confined_process_stays_so(self) -> None:
        core = str(max(CORES))
        self.wrapper = ("taskset", "--cpu-list", core)
        self.assertEqual(self.output("workers"), "1 threads")
        self.variables = {"LD_PRELOAD": "libgomp.so.1", "OMP_PROC_BIND": "true"}
        self.variables["INGOT_THREADS"] = "2"
        self.assertEqual(self.output("workers"), f"2 threads on {core}")

    def test_omp_num_threads_is_a_bound_unless_ingot_threads_is_set(self) -> None:
        every_core = self.output("workers")
        for value in ("1", "1,4", " 1 "):
            self.variables = {"OMP_NUM_THREADS": value}
            self.assertEqual(self.output("workers"), "1 threads")
        for value in ("4000", "0", "many"):
            self.variables = {"OMP_NUM_THREADS": value}
            self.assertEqual(self.output("workers"), every_core)
        self.variables = {"OMP_NUM_THREADS": "1", "INGOT_THREADS": "3"}
        self.assertRegex(self.output("workers"), "^3 threads")

    def test_their_number_changes_no_partition(self) -> None:
        orders = set()
        for threads in ("1", "2", "5"):
            self.variables = {"INGOT_THREADS": threads}
            orders.add(self.output("partition-rows"))
        self.assertEqual(len(orders), 1)


class Container(ScenarioTest):
    def contain(self, files: dict[str, object]) -> None:
        """In a mount namespace of its own, the program sees a stand-in control group of `files`."""
        unshare = ("unshare", "--mount", *(("--map-root-user",) if os.geteuid() != 0 else ()))
        if subprocess.run((*unshare, "true"), capture_output=True, check=False).returncode != 0:
            self.skipTest("mount namespaces are not allowed")
        mount = f"1 1 0:1 / {self.scratch} rw - cgroup2 cgroup2 rw"
        for name, text in {"cgroup": "0::/", "mountinfo": mount, **files}.items():
            (self.scratch / name).write_text(f"{text}\n")
        cover = f"for f in cgroup mountinfo; do mount -c --bind {self.scratch}/$f /proc/$$/$f; done"
        self.wrapper = (*unshare, self.script("enter", f'{cover}\nexec "$@"'))

    def test_a_quota_bounds_the_threads(self) -> None:
        self.contain({"cpu.max": "50000 100000"})
        self.assertEqual(self.output("workers"), "1 threads")

    def test_memory_beyond_the_limit_is_an_error(self) -> None:
        limits = {"memory.max": 1024 * MEBIBYTE, "memory.current": 700 * MEBIBYTE}
        self.contain(limits | {"memory.swap.max": 0})
        for scenario in ("allocate", "read"):
            self.expect_success(scenario, "200")
            self.assertRegex(self.output(scenario, "400"), "^OutOfMemory: .*no room")

    def test_the_pool_keeps_a_share_of_the_limit(self) -> None:
        self.contain({"memory.max": 512 * MEBIBYTE})
        self.assertEqual(self.output("pool", "64"), "64 MiB pooled")
        self.assertEqual(self.output("pool", "200"), "0 MiB pooled")


class Signals(ScenarioTest):
    def start_compile(self, wait: str) -> tuple[subprocess.Popen[str], list[Path]]:
        """With a compiler that has a child, and runs `wait` first. It gives their /proc folders."""
        self.use_empty_cache()
        ids = self.scratch / "ids"
        compiler = f'{wait} &\necho $$ $! >{ids}.new; mv {ids}.new {ids}\nwait\nexec g++ "$@"'
        self.variables |= {"INGOT_CXX": self.script("c++", compiler), "TMPDIR": self.scratch}
        process = self.start(PROGRAM, "survive-signals")
        self.assertTrue(wait_until(ids.exists))
        return process, [Path("/proc", number) for number in ids.read_text().split()]

    def test_a_compile_finishes_through_those_that_the_program_survives(self) -> None:
        process, _ = self.start_compile("sleep 0.2")
        while process.poll() is None:
            os.killpg(process.pid, signal.SIGHUP)
            os.killpg(process.pid, signal.SIGINT)
            time.sleep(0.01)
        self.assertEqual(self.finish(process), "")

    def test_no_compiler_outlives_the_program(self) -> None:
        def has_ended(process: Path) -> bool:
            try:
                return "(zombie)" in (process / "status").read_text()
            except OSError:
                return True

        # By its default action, by a handler that exits, and by a signal to the program alone.
        deaths = (
            (os.killpg, signal.SIGTERM),
            (os.killpg, signal.SIGUSR1),
            (os.kill, signal.SIGKILL),
        )
        for send, number in deaths:
            with self.subTest(number.name):
                (self.scratch / "ids").unlink(missing_ok=True)
                process, compilers = self.start_compile(f"sleep {PATIENCE // 3}")
                time.sleep(0.2)
                send(process.pid, number)
                self.assertNotEqual(process.wait(), 0)
                self.assertTrue(wait_until(lambda these=compilers: all(map(has_ended, these))))


class Compilers(ScenarioTest):
    def test_one_with_an_older_c_library_gives_the_same_bits(self) -> None:
        """As conda's compilers do, it links against a C library of its own."""
        expected = self.output("functions")
        empty = ("g++", "-shared", "-nostdlib", "-x", "c++", os.devnull, "-o")
        subprocess.run((*empty, self.scratch / "libm.so"), check=True)
        self.use_empty_cache()
        self.variables["INGOT_CXX"] = self.script("c++", f'exec g++ -L{self.scratch} "$@"')
        self.assertEqual(self.output("functions"), expected)

    def test_the_interpreter_gives_the_same_bits(self) -> None:
        expected = self.output("functions")
        self.variables["INGOT_TIER"] = "interpreted"
        self.assertEqual(self.output("functions"), expected)


class Plugins(ScenarioTest):
    def test_one_that_hides_its_symbols_may_be_closed(self) -> None:
        self.variables["INGOT_THREADS"] = "4"
        process = self.start(FOLDER / "ingot-plugin-host", FOLDER / "libingot-hidden-plugin.so")
        self.assertEqual(self.finish(process), "4 threads")


if __name__ == "__main__":
    unittest.main(argv=[sys.argv[0], *sys.argv[2:]])
