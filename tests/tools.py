"""Runs the demo, the cache tool, the benchmark and the scripts as a user would.

Usage: tools.py BUILD_DIR [UNITTEST_OPTION...]
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(sys.argv.pop(1))
sys.path += [str(ROOT / "bench"), str(ROOT / "scripts")]

import check_layers  # noqa: E402
import check_messages  # noqa: E402
import reference  # noqa: E402
import workloads  # noqa: E402


class ToolTest(unittest.TestCase):
    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def output_of(self, *command: str | Path, status: int = 0) -> str:
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        if status == 0:
            return result.stdout
        check_messages.note_printed(result.stderr)
        return result.stderr

    def stub_library(self, name: str, functions: str) -> Path:
        source, library = self.scratch / "stub.cpp", self.scratch / name
        source.write_text(f'extern "C" {{ {functions} }}')
        self.output_of(os.environ.get("CXX", "c++"), "-shared", "-fPIC", source, "-o", library)
        return library

    def stub_program(self, name: str, script: str) -> Path:
        program = self.scratch / name
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
        return program


class Demo(ToolTest):
    def test_standardises_a_table_from_a_file(self) -> None:
        np.save(self.scratch / "table.npy", np.array([[1, 50], [3, 10]]))
        output = self.output_of(BUILD / "ingot-demo", self.scratch / "table.npy")
        self.assertIn("[[-1.  1.]\n [ 1. -1.]]", output)
        self.assertRegex(output, r"(?s)Pricing .*Fused: +[\d.]+ ms, kernels: 1\nOne operation")

    def test_takes_a_spreadsheet_with_a_gap(self) -> None:
        path = self.scratch / "table.csv"
        path.write_text("Run 3;;\nday;x;y\nMon;1,5;\nTue;2,5;30\nWed;;10\n", encoding="utf-16")
        error = self.output_of(BUILD / "ingot-demo", path, status=1)
        self.assertIn("line 3, cell 1: 'Mon' is not a number", error)
        self.assertIn("Usage", self.output_of(BUILD / "ingot-demo", path, "usecols=x", status=2))
        output = self.output_of(BUILD / "ingot-demo", path, "usecols=1,2")
        self.assertIn("[[-1. nan]\n [ 1.  1.]\n [nan -1.]]", output)

    def test_says_what_is_wrong_with_a_file(self) -> None:
        path = self.scratch / "table.npy"
        self.assertIn("No such file", self.output_of(BUILD / "ingot-demo", path, status=1))
        np.save(path, np.zeros((0, 3)))
        self.assertIn("at least one row", self.output_of(BUILD / "ingot-demo", path, status=1))


SMALL_RUN = (BUILD / "ingot-bench", "--no-check", "--scale", "0.0001", "small_chain")


def field(content: bytes) -> bytes:
    return b"%d\n%b\n" % (len(content), content)


def sealed(content: bytes) -> bytes:
    """With the checksum that tools/archive_format.hpp describes."""
    state = 0xCBF29CE484222325
    for value in (len(content), *content):
        state = (state ^ value) * 0x100000001B3 % 2**64
    return content + b"%016x" % state


def archive_of(name: str, target: str, ptx: bytes, binary: bytes) -> bytes:
    fields = (name.encode(), target.encode(), b"cc", b"-O", b"notes", b"text", ptx, binary, b"1")
    entry = sealed(b"ingot kernel 1\n" + b"".join(map(field, fields)))
    return sealed(b"ingot kernel archive 1\n" + field(entry))


class CacheTool(ToolTest):
    warm_cache: Path

    @classmethod
    def setUpClass(cls) -> None:
        cls.warm_cache = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        settings = ("INGOT_DEVICE=cpu", f"INGOT_CACHE_DIR={cls.warm_cache}")
        subprocess.run(("env", *settings, *SMALL_RUN), capture_output=True, check=True)

    def setUp(self) -> None:
        super().setUp()
        self.cache = self.scratch / "cache"
        self.archive = self.scratch / "warm.kernels"
        shutil.copytree(self.warm_cache, self.cache)
        self.stranger = self.cache / "notes.kernel"
        self.stranger.write_text("not Ingot's")
        self.files = sorted(set(self.cache.iterdir()) - {self.stranger})

    def run_tool(self, *arguments: str | Path, status: int = 0) -> str:
        command = (BUILD / "ingot", "cache", *arguments, "--dir", self.cache)
        return self.output_of(*command, status=status)

    def listed(self, *arguments: str) -> list[dict[str, Any]]:
        return json.loads(self.run_tool("list", "--json", *arguments))

    def test_lists_filters_and_shows_kernels(self) -> None:
        sizes = [kernel["bytes"] for kernel in self.listed("--sort", "size")]
        self.assertEqual(sizes, sorted((file.stat().st_size for file in self.files), reverse=True))
        self.assertEqual(self.listed("--target", "sm_90"), [])
        (kernel,) = self.listed("--name", "tanh")
        self.assertRegex(self.run_tool("list"), rf"{kernel['id']} +{kernel['name']}")
        self.assertRegex(self.run_tool("show", kernel["id"][:6]), r"= tanh v\d")
        self.assertIn("struct Arguments", self.run_tool("show", kernel["id"], "--source"))
        self.assertRegex(
            self.run_tool("show", kernel["id"], "--asm"), rf"(?s)<{kernel['name']}>:.*ret"
        )
        self.assertIn("has no PTX", self.run_tool("show", kernel["id"], "--ptx", status=1))
        self.assertIn("no kernel", self.run_tool("show", "?", status=1))
        self.assertIn("longer prefix", self.run_tool("show", "", status=1))
        self.assertRegex(self.run_tool("stats"), rf"Kernels: +{len(self.files)}\n")

    def test_finds_and_repairs_damage(self) -> None:
        self.run_tool("verify")
        for age, file in enumerate(self.files):
            os.utime(file, (time.time() - 60 * age,) * 2)
        damaged = self.listed("--sort", "used")[0]["id"]
        self.files[0].write_bytes(self.files[0].read_bytes()[:-9])
        self.assertIn("--repair", self.run_tool("verify", status=1))
        self.assertIn("is damaged: run ingot cache", self.run_tool("show", damaged, status=1))
        self.run_tool("verify", "--repair")
        self.assertEqual(set(self.cache.iterdir()), {*self.files[1:], self.stranger})

    def test_removes_only_what_it_is_asked_to(self) -> None:
        for file in (self.files[0], self.stranger):
            os.utime(file, (time.time() - 3 * 86400,) * 2)
        self.run_tool("prune", "--older-than", "4d", "--max-size", "1GiB")
        self.assertEqual(len(self.listed()), len(self.files))
        self.run_tool("prune", "--older-than", "48h")
        self.assertEqual(set(self.cache.iterdir()), {*self.files[1:], self.stranger})
        self.assertIn("--older-than", self.run_tool("prune", "--older-than", "2", status=1))
        self.assertIn("--max-size", self.run_tool("prune", "--max-size", "big", status=1))
        self.assertIn("--max-size or --older-than", self.run_tool("prune", status=1))
        self.run_tool("clear")
        self.assertEqual(list(self.cache.iterdir()), [self.stranger])

    def test_prunes_the_least_recently_used(self) -> None:
        for age, file in enumerate(self.files):
            os.utime(file, (time.time() - 60 * age,) * 2)
        self.run_tool("prune", "--max-size", str(self.files[0].stat().st_size))
        self.assertEqual(set(self.cache.iterdir()), {self.files[0], self.stranger})

    def test_an_imported_cache_runs_with_no_compiler(self) -> None:
        self.assertIn(f"Exported {len(self.files)} kernels", self.run_tool("export", self.archive))
        self.cache = self.scratch / "new" / "cache"
        settings = ("INGOT_DEVICE=cpu", "PATH=/nowhere", f"INGOT_CACHE_DIR={self.cache}")
        cold = subprocess.run(("env", *settings, *SMALL_RUN), capture_output=True, check=False)
        self.assertIn(b"need a C++ compiler", cold.stdout + cold.stderr)
        self.run_tool("import", self.archive)
        self.assertEqual(json.loads(self.output_of("env", *settings, *SMALL_RUN))["compiles"], 0)
        self.assertIn("Exported 1 kernel ", self.run_tool("export", self.archive, "--name", "tanh"))

    def test_a_bad_archive_changes_nothing(self) -> None:
        self.run_tool("export", self.archive)
        whole = self.archive.read_bytes()
        self.cache = self.scratch / "new"
        command = (BUILD / "ingot", "cache", "import", self.archive, "--dir", self.cache)
        self.assertIn(
            "raise INGOT_CACHE_SIZE",
            self.output_of("env", "INGOT_CACHE_SIZE=1K", *command, status=1),
        )
        endless = "(echo ingot kernel archive 1; cat /dev/zero) | INGOT_CACHE_SIZE=1M $0 $@"
        piped = (*command[:3], "/dev/stdin", *command[4:])
        self.assertIn(
            "raise INGOT_CACHE_SIZE",
            self.output_of("sh", "-c", f"ulimit -v 1000000; {endless}", *piped, status=1),
        )
        for content, message in (
            (b"", "not an archive"),
            (whole[:21], "damaged"),
            (whole[:-1], "damaged"),
            (whole[:-99] + bytes([whole[-99] ^ 1]) + whole[-98:], "damaged"),
            (sealed(b"ingot kernel archive 1\n" + field(b"no entry")), "damaged"),
            (whole.replace(b"archive 1", b"archive 2", 1), "has version 2"),
        ):
            self.archive.write_bytes(content)
            self.assertIn(message, self.run_tool("import", self.archive, status=1))
        self.assertIn("No such file", self.run_tool("import", self.scratch / "absent", status=1))
        self.assertFalse(self.cache.exists())

    def test_an_archive_does_not_choose_its_files_names(self) -> None:
        self.archive.write_bytes(archive_of("../name", "../target", b"", b"\x7fELF"))
        self.run_tool("import", self.archive)
        self.assertEqual(set(self.scratch.iterdir()), {self.cache, self.archive})
        self.assertEqual(len(self.listed("--name", "../name")), 1)

    def test_reads_a_cubins_resources(self) -> None:
        ptxas = shutil.which("ptxas") or shutil.which("/usr/local/cuda/bin/ptxas")
        if not ptxas:
            self.skipTest("there is no ptxas")
        ptx = """.version 7.8\n.target sm_80\n.address_size 64\n.visible .entry tile() {
            .shared .align 4 .b8 cells[400];  .reg .b32 %r;
            ld.volatile.shared.u32 %r, [cells];  st.volatile.shared.u32 [cells+4], %r;  ret; }"""
        cubin = self.scratch / "tile.cubin"
        (self.scratch / "tile.ptx").write_text(ptx)
        command = (ptxas, "-v", "-arch=sm_80", self.scratch / "tile.ptx", "-o", cubin)
        log = subprocess.check_output(command, stderr=subprocess.STDOUT, text=True)
        (registers,) = re.findall(r"Used (\d+) registers", log)
        self.archive.write_bytes(archive_of("tile", "sm_80", ptx.encode(), cubin.read_bytes()))
        self.run_tool("import", self.archive)
        (kernel,) = self.listed("--target", "sm_80")
        summary = self.run_tool("show", kernel["id"])
        self.assertRegex(summary, rf"Registers: +{registers} a thread\nShared memory: +400 bytes")
        self.assertEqual(self.run_tool("show", kernel["id"], "--ptx"), ptx)

    def test_says_how_to_get_a_disassembler(self) -> None:
        command = (
            BUILD / "ingot",
            "cache",
            "show",
            self.listed()[0]["id"],
            "--asm",
            "--dir",
            self.cache,
        )
        self.assertIn(
            "apt install binutils", self.output_of("env", "PATH=/nowhere", *command, status=1)
        )

    def test_says_why_there_is_no_machine_code(self) -> None:
        for name, binary, message in (
            ("text", b"PTX", "the entry holds no machine code: the driver compiles its PTX"),
            ("broken", b"\x7fELF" + bytes(99), "objdump failed:\n"),
        ):
            self.archive.write_bytes(archive_of(name, "x86-64", b"PTX", binary))
            self.run_tool("import", self.archive)
            (kernel,) = self.listed("--name", name)
            self.assertIn(message, self.run_tool("show", kernel["id"], "--asm", status=1))

    def test_says_what_it_could_not_remove_or_write(self) -> None:
        # Permissions do not stop root.
        read_only = self.stub_library("read_only.so", "int unlinkat() { return -1; }")
        command = (BUILD / "ingot", "cache", "clear", "--dir", self.cache)
        error = self.output_of("env", f"LD_PRELOAD={read_only}", *command, status=1)
        self.assertIn(f"could not be removed: is {self.cache} read-only?", error)
        self.run_tool("export", self.archive)
        self.cache = self.stranger / "cache"
        error = self.run_tool("import", self.archive, status=1)
        self.assertIn(f"cannot write to {self.cache}: is it full or read-only?", error)

    def test_says_when_there_is_no_folder(self) -> None:
        error = self.output_of("env", "-i", BUILD / "ingot", "cache", "list", status=1)
        self.assertIn("there is no cache folder: pass --dir or set INGOT_CACHE_DIR", error)

    def test_says_why_a_folder_is_not_used(self) -> None:
        self.cache.chmod(0o777)
        self.assertIn("chmod go-w", self.run_tool("list", status=1))


class CommandLine(ToolTest):
    def test_every_command_has_help(self) -> None:
        for name in ("list", "show", "stats", "verify", "prune", "clear", "export", "import"):
            self.assertIn("--dir", self.output_of(BUILD / "ingot", "cache", name, "--help"))
        self.assertIn("doctor", self.output_of(BUILD / "ingot", "--help"))

    def test_misuse_is_named(self) -> None:
        for line, message in (
            ("", "subcommand is required"),
            ("cache", "verify"),
            ("cache lsit", "lsit"),
            ("cache list --sort age", "age"),
            ("cache show", "id is required"),
            ("cache show 1 --ptx --asm", "excludes"),
        ):
            result = subprocess.run(
                (BUILD / "ingot", *line.split()), capture_output=True, text=True, check=False
            )
            self.assertNotEqual(result.returncode, 0, line)
            self.assertIn(message, result.stderr)

    def test_doctor_tries_a_kernel_and_leaves_nothing_behind(self) -> None:
        command = (
            "env",
            "INGOT_DEVICE=cpu",
            f"INGOT_CACHE_DIR={self.scratch}",
            BUILD / "ingot",
            "doctor",
        )
        report = self.output_of(*command)
        self.assertRegex(report, r"(?s)^Ingot 0\..*ok +Trial +a kernel compiled and ran on cpu")
        libraries = (
            "CBLAS",
            "LAPACK",
            "FFTW",
            "NVRTC",
            "cuBLAS",
            "cuSOLVER",
            "cuFFT",
            "cuDNN",
            "CUB",
        )
        for subject in ("C++ compiler", "Driver", *libraries):
            self.assertIn(subject, report)
        self.assertEqual(list(self.scratch.iterdir()), [])

    def expect_diagnosis(
        self, settings: list[str], findings: list[str], works: bool = True
    ) -> None:
        command = ("env", "INGOT_DEVICE=cpu", *settings, BUILD / "ingot", "doctor")
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertEqual(result.returncode, 0 if works else 1)
        refusal = "the default device, cpu, cannot run new kernels"
        self.assertEqual(refusal in result.stderr, not works)
        for finding in findings:
            self.assertIn(finding, result.stdout)
        check_messages.note_printed(result.stdout + result.stderr)

    def test_doctor_says_what_to_do(self) -> None:
        self.expect_diagnosis(
            ["INGOT_CXX=/nowhere", "INGOT_NVRTC=/nowhere", "INGOT_CBLAS=none", "PATH=/nowhere"],
            [
                "INGOT_CXX is '/nowhere', which is not there",
                "not found",
                "twice as long, and user kernels do not run. Install one (apt install g++)",
                "a kernel ran on cpu",
                "cuda-nvrtc",
                "libopenblas",
            ],
        )

    def test_doctor_finds_what_is_there_but_broken(self) -> None:
        compiler = self.stub_program("failing", "exit 1")
        driver = "int nothing() { return 0; }"
        driver += "int cuGetProcAddress_v2(char*, int (**found)()) { *found = nothing; return 0; }"
        self.stub_library("libcuda.so.1", driver)
        names = re.findall(r'"(cudnn\w+)"', (ROOT / "src/routines/cudnn/library.cpp").read_text())
        newer = "".join(f"long {name}() {{ return 99000; }}" for name in names)
        settings = [f"INGOT_CXX={compiler}", f"LD_LIBRARY_PATH={self.scratch}"]
        settings.append(f"INGOT_CUDNN={self.stub_library('cudnn.so', newer)}")
        self.expect_diagnosis(
            [*settings, f"INGOT_CACHE_DIR={compiler}/cache"],
            [
                "failing --version fails",
                "it finds no GPU",
                "for CUDA 99, which the driver is too old for",
                "failing/cache cannot be written to",
            ],
        )

    def test_doctor_offers_the_cpu_where_the_gpu_cannot_compile(self) -> None:
        driver = """
            int nothing(int*) { return 0; }
            int one(int* count) { *count = 1; return 0; }
            int cuGetProcAddress_v2(char* name, int (**found)(int*)) {
              *found = __builtin_strcmp(name, "cuDeviceGetCount") == 0 ? one : nothing;
              return 0;
            }"""
        self.stub_library("libcuda.so.1", driver)
        settings = ("--unset=INGOT_DEVICE", f"LD_LIBRARY_PATH={self.scratch}", "INGOT_NVRTC=/none")
        error = self.output_of("env", *settings, BUILD / "ingot", "doctor", status=1)
        self.assertIn("cuda:0, cannot run new kernels; INGOT_DEVICE=cpu can", error)

    def test_doctor_checks_the_answer_of_its_trial(self) -> None:
        skip_the_work = "[ -e kernel.cpp ] && sed -i 's/i64 end) {/& return;/' kernel.cpp"
        compiler = self.stub_program("idle", f'{skip_the_work}\nexec c++ "$@"')
        findings = ["the numbers below 1000 add up to "]
        self.expect_diagnosis([f"INGOT_CXX={compiler}"], findings, works=False)


class Profile(ToolTest):
    def test_a_trace_holds_every_launch(self) -> None:
        trace = self.scratch / "trace.json"
        settings = (f"INGOT_PROFILE={trace}", f"INGOT_CACHE_DIR={self.scratch}")
        self.output_of("env", *settings, *SMALL_RUN)
        spans = [
            event for event in json.loads(trace.read_text())["traceEvents"] if event["ph"] == "X"
        ]
        self.assertEqual({span["cat"] for span in spans}, {"kernel", "compile", "cache", "wait"})
        kernels = [span for span in spans if span["cat"] == "kernel"]
        for earlier, later in zip(kernels, kernels[1:], strict=False):
            self.assertLessEqual(earlier["ts"] + earlier["dur"], later["ts"] + 1)
        listed = json.loads(
            self.output_of(BUILD / "ingot", "cache", "list", "--json", "--dir", self.scratch)
        )
        self.assertEqual(
            {(span["args"]["id"], span["name"]) for span in kernels},
            {(kernel["id"], kernel["name"]) for kernel in listed},
        )

    def test_a_bad_setting_is_named(self) -> None:
        for value, message in (
            ("yes", "is not 0, 1 or a path"),
            ("/nowhere/a.json", "cannot write"),
        ):
            command = ("env", f"INGOT_PROFILE={value}", BUILD / "ingot-demo")
            self.assertRegex(self.output_of(*command, status=1), f"INGOT_PROFILE: .*{message}")

    def test_a_trace_that_finds_no_room_says_so_at_exit(self) -> None:
        trace = self.scratch / "trace.json"
        trace.symlink_to("/dev/full")
        command = ("env", f"INGOT_PROFILE={trace}", *SMALL_RUN)
        errors = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        self.assertIn(f"INGOT_PROFILE: cannot write '{trace}': No space left on device", errors)


class Messages(ToolTest):
    def untested(self, source: str, *checked: str) -> list[str]:
        for folder in ("src", "log"):
            (self.scratch / folder).mkdir(exist_ok=True)
        (self.scratch / "src/a.cpp").write_text(source)
        (self.scratch / "log/1").write_text("".join(record + "\0" for record in checked))
        lines = check_messages.problems(self.scratch, self.scratch / "log")
        return [line.split("no test checks ")[1].strip("'") for line in lines]

    def test_a_message_needs_its_whole_text_and_its_type(self) -> None:
        source = 'fail<IoError>("{}: it is " /* "a comment" */ "{:.1f} long", name, length);'
        self.assertEqual(self.untested(source, "IoError load: it is 3.0 long"), [])
        for record in ("TypeError load: it is 3.0 long", "IoError load: it is 3.0 longer"):
            self.assertEqual(self.untested(source, record), ["{}: it is {:.1f} long"])

    def test_a_message_counts_only_for_the_narrowest_format(self) -> None:
        source = 'fail<IoError>("{}: {}", a, b); fail<IoError>("{}: it is empty", a);'
        self.assertEqual(self.untested(source, "IoError load: it is empty"), ["{}: {}"])

    def test_each_phrase_needs_a_test_too(self) -> None:
        source = """[[noreturn]] void refuse(Text why) { fail<IoError>("load: {}", why); }
            void f() { refuse(a ? "too short" : "too long"); }"""
        self.assertEqual(self.untested(source, "IoError load: too short"), ["too long"])


class Manual(ToolTest):
    def test_the_reference_is_complete(self) -> None:
        self.assertEqual(list(reference.problems(ROOT)), [])

    def test_a_row_of_a_table_has_its_comment_once_and_its_domain_under_ma(self) -> None:
        page = reference.reference(ROOT)
        self.assertIn("| `Array rsqrt(Array x)` | `1 / sqrt(x)` |", page)
        self.assertIn("| `MaskedArray ma::rsqrt(MaskedArray x)` | Domain: `above(0)` |", page)
        self.assertIn("| `ShardedArray rsqrt(ShardedArray x)` |  |", page)
        self.assertNotIn("philox", page)

    def test_what_the_reference_lacks_is_reported(self) -> None:
        files = {
            "include/ingot/a.hpp": """// A.
                #pragma once
                namespace ingot {
                namespace detail { void hidden(); }
                /// Says | it.
                inline int shown(const Array& a = {}) { return hidden(); }
                class B { int hidden(); public: void member() const; };
                }""".replace("    ", ""),
            "src/a.cpp": 'environment_text("INGOT_NEW");',
            "docs/environment.md": "| `INGOT_OLD` | |",
            "docs/reference.md": "",
        }
        for name, text in files.items():
            (self.scratch / name).parent.mkdir(parents=True, exist_ok=True)
            (self.scratch / name).write_text(text)
        report = "\n".join(reference.problems(self.scratch))
        self.assertIn(r"| `int shown(Array a = {})` | Says \| it. |", report)
        self.assertIn("`void B::member() const`", report)
        self.assertNotIn("hidden", report)
        self.assertRegex(report, "lacks INGOT_NEW\n.*INGOT_OLD, which nothing reads")

    def test_links_lead_somewhere_and_the_readme_lists_every_page(self) -> None:
        pages = sorted((ROOT / "docs").glob("*.md"))
        readme = ROOT / "README.md"
        self.assertEqual(
            [page.name for page in pages if f"(docs/{page.name})" not in readme.read_text()], []
        )
        for page in (readme, *pages):
            for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
                target = page.parent / path if path else page
                self.assertTrue(target.exists(), f"{page.name} links to {path}")
                if anchor:
                    headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                    anchors = [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
                    self.assertIn(anchor, anchors, f"{page.name} links to {path}")


class ElementwiseForms(ToolTest):
    HEADERS = {
        "Array": ("elementwise", "array"),
        "MaskedArray": ("ma", "ma_array"),
        "ShardedArray": ("sharded_elementwise", "sharded_array"),
    }

    def functions(self, folder: Path, kind: str) -> set[str]:
        """Those that give a `kind` or a pair of them, as NAME/NUMBER OF PARAMETERS."""
        result = rf"(?:{kind}&?|pair<{kind}, {kind}>)"
        pattern = rf"(?<!\w){result} (?:\w+::)*(operator[^\w( ]+|\w+)\((.+)\)"
        found = set()
        for stem in self.HEADERS[kind]:
            for item in reference.declarations(folder / f"{stem}.hpp"):
                match = isinstance(item, reference.Row) and re.search(pattern, item.declaration)
                if match and (stem != "array" or match[1].startswith("operator")):
                    found.add(f"{match[1]}/{match[2].count(',') + 1}")
        return found

    def missing(self, folder: Path) -> dict[str, set[str]]:
        plain = self.functions(folder, "Array")
        self.assertLessEqual({"erfc/1", "modf/1", "clip/3", "operator-/1", "operator<<=/1"}, plain)
        kinds = ("MaskedArray", "ShardedArray")
        return {kind: plain - self.functions(folder, kind) for kind in kinds}

    def test_masked_and_sharded_arrays_have_every_function(self) -> None:
        missing = self.missing(ROOT / "include/ingot")
        self.assertEqual(missing, {"MaskedArray": set(), "ShardedArray": set()})

    def test_only_a_function_outside_the_table_can_lack_a_form(self) -> None:
        folder = shutil.copytree(ROOT / "include/ingot", self.scratch / "ingot")

        def declare(name: str, before: str, text: str) -> None:
            path = folder / name
            path.write_text(path.read_text().replace(before, f"{text}\n{before}", 1))

        declare("elementwise.def", "INGOT_FUNCTION(sinc", "INGOT_FUNCTION(row, a, b)")
        declare("elementwise.hpp", "Array round(", "Array alone(const Array& x);")
        declare("elementwise.hpp", "Array round(", "Array both(const Array& x, int n);")
        declare("ma.hpp", "MaskedArray round(", "MaskedArray both(const MaskedArray& x, int n);")
        self.assertIn("row/2", self.functions(folder, "Array"))
        expected = {"MaskedArray": {"alone/1"}, "ShardedArray": {"alone/1", "both/2"}}
        self.assertEqual(self.missing(folder), expected)


class Benchmark(ToolTest):
    def lines_of(self, *arguments: str) -> list[dict[str, Any]]:
        output = self.output_of(BUILD / "ingot-bench", *arguments)
        return [json.loads(line) for line in output.splitlines()]

    def test_workloads_are_those_of_the_peers(self) -> None:
        lines = self.lines_of("--scale", "0.001")
        expected = list(workloads.WORKLOADS)
        self.assertEqual([line["workload"] for line in lines], expected)
        for line in lines:
            launches = line["kernels"] + line["library_calls"]
            self.assertTrue(line["checked"] and line["us"] > 0 and launches > 0, line)
            floor = workloads.WORKLOADS[line["workload"]].floor or 0
            self.assertAlmostEqual(line.get("floor_bytes", 0), floor / 1000, delta=floor / 1e4)

    def test_fast_math_is_a_peer_of_its_own(self) -> None:
        (line,) = self.lines_of("--fast-math", "--scale", "0.001", "nbody")
        self.assertEqual((line["peer"], line["checked"]), ("ingot-fast-math", True))

    def test_host_loops_state_their_targets(self) -> None:
        *loops, mask = self.lines_of("--host-loops", "--scale", "0.01")
        self.assertEqual((len(loops), mask["figure"]), (9, "mask_read"))
        for line in loops:
            self.assertTrue(line["ratio"] > 0 and line["target_ratio"] > 1, line)
            self.assertLessEqual(line["new_kernels"], line.get("target_kernels", 2), line)

    def test_sweep_ends_with_a_summary(self) -> None:
        *cases, summary = self.lines_of("--sweep", "--check", "--scale", "0.001", "x30/")
        self.assertEqual((summary["cases"], summary["failures"], len(cases)), (10, 0, 10))
        self.assertEqual(min(summary["worst"].values()), min(case["percent"] for case in cases))

    def test_explains_for_a_gpu_that_is_not_there(self) -> None:
        output = self.output_of(BUILD / "ingot-bench", "--explain", "--target", "sm_90", "softmax")
        self.assertEqual(output.count("__global__"), 1)

    def test_regret_needs_a_gpu_or_its_name(self) -> None:
        output = self.output_of(BUILD / "ingot-bench", "--regret", "--jobs", "1", status=1)
        self.assertIn("--regret needs a GPU", output)

    def test_prices_are_fitted_to_the_timings_of_the_candidates(self) -> None:
        header, *kernels = self.lines_of("--regret", "--explain", "--target", "sm_90")
        # On this card only loads take time, and the last candidate was chosen.
        loads = [event["name"] for event in header["events"]].index("loads")
        for kernel in kernels:
            kernel["chosen"] = len(kernel["candidates"]) - 1
            for candidate in kernel["candidates"]:
                candidate["us"] = 1 + candidate["counts"][loads] / 1000
        timings = self.scratch / "timings.jsonl"
        timings.write_text("\n".join(json.dumps(line) for line in [header, *kernels]))
        output = self.output_of(sys.executable, ROOT / "bench/fit_prices.py", timings)
        ((regret, before),) = re.findall(r"held out +\d+ +(\S+)% +(\S+)%", output)
        self.assertTrue(float(regret) < 2 and float(before) > 20, output)

    def test_an_unknown_workload_gets_the_list(self) -> None:
        output = self.output_of(BUILD / "ingot-bench", "chian", status=1)
        self.assertIn("no workload is named 'chian'; there are: chain black_scholes", output)


class Report(ToolTest):
    def test_makes_a_table_and_a_chart(self) -> None:
        common = {"device": "cuda", "workload": "chain", "first_s": 0.5}
        lines = [
            {"peer": "ingot", "us": 400, "kernels": 1, "floor_bytes": 9e8, "floor_gb_s": 2250},
            {"peer": "jax", "us": 1000},
            {"peer": "cupy", "error": "no memory"},
        ]
        results, chart = self.scratch / "results.jsonl", self.scratch / "chart.svg"
        results.write_text("\n".join(["a warning", *(json.dumps(common | x) for x in lines)]))
        options = ["--copy-rate", "3000", "--svg", str(chart), "--title", "A & B"]
        output = self.output_of(sys.executable, ROOT / "bench/report.py", results, *options)
        self.assertIn("| `chain` | 400 | 1,000 | failed | 300 | 2,250 | 1 | 2.50 |", output)
        self.assertLessEqual(
            {"A & B", "JAX", "chain"}, set(ElementTree.parse(chart).getroot().itertext())
        )


class Compare(ToolTest):
    def compare(self, name: str, *lines: dict[str, Any], bounds: str = "", status: int = 0) -> str:
        results = self.scratch / "results.jsonl"
        results.write_text("\n".join(json.dumps({"program": name} | line) for line in lines))
        script = ROOT / "bench/compare.py"
        return self.output_of(sys.executable, script, results, *bounds.split(), status=status)

    def test_holds_the_best_peer_to_the_bounds(self) -> None:
        lines = [{"peer": "ingot", "ms": 2}, {"peer": "jax", "ms": 3}, {"peer": "numpy", "ms": 9}]
        lines.append({"peer": "cupy", "error": "no memory"})
        self.assertIn("geometric mean 1.50", self.compare("adi", *lines, bounds="1.4 1.4"))
        self.assertIn("mean is under 1.6", self.compare("adi", *lines, bounds="1.6", status=1))
        self.assertIn("adi is under 1.6", self.compare("adi", *lines, bounds="1 1.6", status=1))

    def test_fails_if_ingot_did(self) -> None:
        lines = [{"peer": "ingot", "error": "no memory"}, {"peer": "jax", "ms": 3}]
        self.assertIn("adi: Ingot failed: no memory", self.compare("adi", *lines, status=1))

    def test_fails_if_results_differ_by_more_than_rounding(self) -> None:
        for name, key, near, far in (
            ("adi", "checksum", 1 + 1e-12, 1 + 1e-7),
            ("conv2d", "checksum", 1 + 1e-7, 1.001),
            ("attention", "check", 1.005, 1.05),
        ):
            ours, theirs = {"peer": "ingot", "ms": 1, key: 1}, {"peer": "jax", "ms": 1}
            self.assertIn("1 of 1 ran", self.compare(name, ours, theirs | {key: near}))
            for wrong in (far, None, float("nan"), float("inf")):
                error = self.compare(name, ours, theirs | {key: wrong}, status=1)
                self.assertIn(f"{name}: the results disagree", error)


class Layers(ToolTest):
    def test_each_forbidden_include_is_reported(self) -> None:
        files = {
            "include/ingot/a.hpp": '#include <vector>\n#include <cuda.h>\n#include "core/b.hpp"',
            "src/core/b.hpp": (
                '#include <fmt/format.h>\n#include "graph/c.hpp"\n#include "../x.hpp"'
            ),
            "src/graph/c.hpp": '#include "core/b.hpp"\n#include "runtime_kernels/d.hpp"',
            "src/stray/e.hpp": "",
            "runtime_kernels/d.hpp": "#include <cstdint>",
        }
        for name, text in files.items():
            (self.scratch / name).parent.mkdir(parents=True)
            (self.scratch / name).write_text(text)
        places = [line.split(": ")[0] for line in check_layers.violations(self.scratch)]
        expected = ["src/stray", "include/ingot/a.hpp:2", "include/ingot/a.hpp:3"]
        expected += ["src/core/b.hpp:2", "src/core/b.hpp:3", "runtime_kernels/d.hpp:1"]
        self.assertEqual(places, expected)


if __name__ == "__main__":
    unittest.main()
