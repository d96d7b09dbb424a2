"""Runs the demo, the cache tool, the benchmark and the scripts as a user would.

Usage: tools.py BUILD_DIR [UNITTEST_OPTION...]
"""

import json
import os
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
import workloads  # noqa: E402


class ToolTest(unittest.TestCase):
    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def output_of(self, *command: str | Path, status: int = 0) -> str:
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        return result.stdout if status == 0 else result.stderr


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


class CacheTool(ToolTest):
    def setUp(self) -> None:
        super().setUp()
        self.cache = self.scratch / "cache"
        workloads_run = (BUILD / "ingot-bench", "--no-check", "--scale", "0.0001", "small_chain")
        self.output_of("env", "INGOT_DEVICE=cpu", f"INGOT_CACHE_DIR={self.cache}", *workloads_run)
        self.stranger = self.cache / "notes.kernel"
        self.stranger.write_text("not Ingot's")
        self.files = sorted(set(self.cache.iterdir()) - {self.stranger})

    def run_tool(self, *arguments: str, status: int = 0) -> str:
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
        self.assertIn("has no PTX", self.run_tool("show", kernel["id"], "--ptx", status=1))
        self.assertIn("no kernel", self.run_tool("show", "?", status=1))
        self.assertIn("longer prefix", self.run_tool("show", "", status=1))
        self.assertRegex(self.run_tool("stats"), rf"Kernels: +{len(self.files)}\n")

    def test_finds_and_repairs_damage(self) -> None:
        self.run_tool("verify")
        self.files[0].write_bytes(self.files[0].read_bytes()[:-9])
        self.assertIn("--repair", self.run_tool("verify", status=1))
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

    def test_says_why_a_folder_is_not_used(self) -> None:
        self.cache.chmod(0o777)
        self.assertIn("chmod go-w", self.run_tool("list", status=1))


class Benchmark(ToolTest):
    def lines_of(self, *arguments: str) -> list[dict[str, Any]]:
        output = self.output_of(BUILD / "ingot-bench", *arguments)
        return [json.loads(line) for line in output.splitlines()]

    def test_workloads_are_those_of_the_peers(self) -> None:
        lines = self.lines_of("--scale", "0.001")
        expected = [name for name in workloads.WORKLOADS if name != "mlp"]
        self.assertEqual([line["workload"] for line in lines], expected)
        for line in lines:
            self.assertTrue(line["checked"] and line["us"] > 0 and line["kernels"] > 0, line)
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


class Layers(ToolTest):
    def test_each_forbidden_include_is_reported(self) -> None:
        files = {
            "include/ingot/a.hpp": '#include <vector>\n#include <cuda.h>\n#include "core/b.hpp"',
            "src/core/b.hpp": '#include <fmt/core.h>\n#include "graph/c.hpp"\n#include "../x.hpp"',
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
