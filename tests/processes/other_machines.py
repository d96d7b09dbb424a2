"""Set-up and the choice of NVIDIA's libraries, on machines that stand-ins make this one look like.

Usage: other_machines.py INGOT_TOOL [UNITTEST_OPTION...]
"""

import glob
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOOL = sys.argv.pop(1)
UNSHARE = ("unshare", "--mount", *(("--map-root-user",) if os.geteuid() != 0 else ()))


class MachineTest(unittest.TestCase):
    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def library(self, path: Path, source: str, functions: dict[str, str]) -> None:
        """It has each function that the file `source` names. The unlisted ones return 0."""
        names = re.findall(r'resolve\(\S+, "(\w+)"', (ROOT / "src" / source).read_text())
        bodies = dict.fromkeys(names, "() { return 0; }") | functions
        text = "".join(f'extern "C" long {name}{body}' for name, body in bodies.items())
        path.parent.mkdir(parents=True, exist_ok=True)
        command = (os.environ.get("CXX", "c++"), "-shared", "-fPIC", "-x", "c++", "-", "-o", path)
        subprocess.run(command, input=text, text=True, check=True)

    def toolkit(self, folder: Path, cuda: int, cudnn: int) -> Path:
        """NVIDIA's libraries for a major version of CUDA."""
        nvrtc = {
            "nvrtcVersion": f"(int* major, int* minor) {{ *major = {cuda}; return *minor = 0; }}",
            "nvrtcGetNumSupportedArchs": "(int* count) { *count = 1; return 0; }",
            "nvrtcGetSupportedArchs": f"(int* known) {{ *known = {cuda * 5 + 10}; return 0; }}",
            "nvrtcCreateProgram": "() { return 1; }",
            "nvrtcGetErrorString": f'() {{ return (long)"reached NVRTC {cuda}"; }}',
        }
        self.library(folder / f"libnvrtc.so.{cuda}", "runtime/cuda/nvrtc_library.cpp", nvrtc)
        self.library(folder / f"libcublas.so.{cuda}", "routines/matmul/cublas_library.cpp", {})
        self.library(folder / f"libcufft.so.{cuda - 1}", "routines/fft/cufft_library.cpp", {})
        (folder / f"libcusolver.so.{cuda - 1}").touch()
        versions = {
            "cudnnGetCudartVersion": f"() {{ return {cuda}000; }}",
            "cudnnGetVersion": f"() {{ return {cudnn}; }}",
        }
        self.library(folder / "libcudnn.so.9", "routines/cudnn/library.cpp", versions)
        (folder / "libnccl.so.2").write_text(f"\0a+c++cuda\0NCCL version 2.28.9+cuda{cuda}.0\0")
        return folder


class Choice(MachineTest):
    def report(self, driver: int, gpus: list[int], *folders: Path) -> str:
        """What `ingot doctor` says of GPUs with these compute capabilities."""
        functions = f"""(const char* name, void** found) {{
          static const int gpus[] = {{{", ".join(map(str, gpus))}}};
          static long memory[1 << 16];
          const auto is = [&](const char* other) {{ return !__builtin_strcmp(name, other); }};
          *found = (void*)+[] {{ return 0; }};
          if (is("cuDriverGetVersion")) *found = (void*)+[](int* v) {{ *v = {driver}; return 0; }};
          if (is("cuDeviceGetCount")) *found = (void*)+[](int* n) {{ *n = {len(gpus)}; return 0; }};
          if (is("cuDeviceGet")) *found = (void*)+[](int* gpu, int n) {{ *gpu = n; return 0; }};
          if (is("cuMemHostAlloc")) *found = (void*)+[](void** p) {{ *p = memory; return 0; }};
          if (is("cuDeviceGetAttribute")) *found = (void*)+[](int* value, int which, int gpu) {{
            *value = which == 75 ? gpus[gpu] / 10 : which == 76 ? gpus[gpu] % 10 : 1;
            return 0;
          }};
          return 0;
        }}"""
        driver_path = self.scratch / "driver/libcuda.so.1"
        self.library(driver_path, "runtime/cuda/driver.hpp", {"cuGetProcAddress_v2": functions})
        settings = {
            "LD_LIBRARY_PATH": ":".join(map(str, (driver_path.parent, *folders))),
            "INGOT_CXX": "/nowhere",
        }
        command = (TOOL, "doctor")
        return subprocess.run(
            command, env=settings, capture_output=True, text=True, check=False
        ).stdout

    def expect_chosen(self, report: str, cuda: int, folder: Path) -> None:
        for name in ("NVRTC", "cuBLAS", "cuFFT", "cuDNN", "NCCL"):
            self.assertRegex(report, rf"ok +{name} +{folder}/")
        self.assertIn(f"reached NVRTC {cuda}", report)

    def test_each_library_suits_the_driver_and_the_gpu(self) -> None:
        new = self.toolkit(self.scratch / "new", 13, 91900)
        old = self.toolkit(self.scratch / "old", 12, 91002)
        self.expect_chosen(self.report(13000, [90], new, old), 13, new)
        self.expect_chosen(self.report(12040, [90], new, old), 12, old)
        volta = self.report(13000, [70], new, old)
        self.expect_chosen(volta, 12, old)
        self.assertRegex(volta, r"-- +CUB |ok +CUB .*CUDA 12")

        first, second = self.report(13000, [90, 70], new, old).split("ok  cuda:1")
        self.expect_chosen(first, 13, new)
        self.assertIn("reached NVRTC 12", second)

    def test_a_late_cudnn_for_cuda_12_is_no_use_on_volta(self) -> None:
        late = self.toolkit(self.scratch / "late", 12, 91100)
        early = self.toolkit(self.scratch / "early", 12, 91002)
        self.assertRegex(self.report(12040, [75], late, early), rf"ok +cuDNN +{late}/")
        self.assertRegex(self.report(12040, [70], late, early), rf"ok +cuDNN +{early}/")

    def test_a_cublas_that_does_not_load_is_passed_over(self) -> None:
        whole = self.toolkit(self.scratch / "whole", 13, 91900)
        (self.scratch / "libcublas.so.13").write_text("cut short")
        self.assertRegex(self.report(13000, [90], self.scratch, whole), rf"ok +cuBLAS +{whole}/")


class Setup(MachineTest):
    """The scripts run in a copy, with a bare PATH and with this machine's toolkits hidden."""

    def setUp(self) -> None:
        if subprocess.run((*UNSHARE, "true"), capture_output=True, check=False).returncode != 0:
            self.skipTest("no mount namespace can be made")
        super().setUp()
        shutil.copytree(ROOT / "scripts", self.scratch / "scripts")
        self.wheels = self.scratch / ".venv/lib/python3/site-packages/nvidia"
        self.program("bin/python3", f'exec {sys.executable} "$@"')
        self.program("bin/ldconfig", "")
        self.program("bin/apt-get", f'echo "$@" >>{self.scratch}/apt.log')
        self.program(".venv/bin/pip", f'echo "$@" >>{self.scratch}/pip.log')
        for name in ("bash", "dirname", "env", "grep", "sed"):
            (self.scratch / "bin" / name).symlink_to(shutil.which(name))

    def program(self, name: str, script: str) -> None:
        path = self.scratch / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)

    def with_gpus(self, driver: str, *gpus: str) -> None:
        answers = (
            f"*driver_version*) echo {driver};; *compute_cap*) printf '%s\\n' {' '.join(gpus)};;"
        )
        self.program("bin/nvidia-smi", f"case $1 in {answers} esac")

    def with_system_toolkit(self, cuda: int, cudnn: int) -> None:
        self.toolkit(self.scratch / "cuda/lib64", cuda, cudnn)
        self.program("cuda/bin/nvcc", f"echo Cuda compilation tools, release {cuda}.0")

    def shell(self, script: str) -> str:
        hidden = glob.glob("/usr/local/cuda*") + glob.glob("/opt/cuda")
        hide = "".join(f"mount -t tmpfs none {path} && " for path in hidden)
        settings = (f"PATH={self.scratch}/bin", f"CUDA_HOME={self.scratch}/cuda")
        run = shlex.join(("env", "-i", *settings, "bash", "-euc", script))
        return subprocess.check_output(
            (*UNSHARE, "sh", "-c", hide + run), cwd=self.scratch, text=True
        )

    def installed(self, level: str, installer: str) -> set[str]:
        log = self.scratch / f"{installer}.log"
        log.write_text("")
        self.shell(f"scripts/setup {level}")
        return set(log.read_text().split())

    def nvidia_packages(self, level: str = "build") -> set[str]:
        return {word for word in self.installed(level, "pip") if word.startswith("nvidia")}

    def test_gets_cuda_12_for_an_old_driver_or_gpu(self) -> None:
        self.with_system_toolkit(13, 91900)
        common = {"nvidia-cuda-nvrtc-cu12>=12.8", "nvidia-cublas-cu12>=12.8"}
        common |= {"nvidia-cusolver-cu12>=11.7.2", "nvidia-cufft-cu12>=11.3.3"}
        self.with_gpus("550.54.15", "9.0")
        self.assertEqual(self.nvidia_packages(), {*common, "nvidia-cudnn-cu12==9.*"})
        self.with_gpus("580.65.06", "12.0", "7.0")
        self.assertEqual(
            self.nvidia_packages("test"),
            {*common, "nvidia-cudnn-cu12==9.10.*", "nvidia-nccl-cu12==2.*"},
        )

    def test_gets_only_what_does_not_suit(self) -> None:
        self.with_system_toolkit(12, 91100)
        self.with_gpus("580.65.06", "9.0")
        self.assertEqual(self.nvidia_packages("test"), set())
        self.with_gpus("580.65.06", "7.0")
        self.assertEqual(self.nvidia_packages("test"), {"nvidia-cudnn-cu12==9.10.*"})

    def test_gets_nvcc_for_a_gpu_and_gives_it_to_cmake(self) -> None:
        self.assertEqual(self.nvidia_packages(), set())
        self.with_gpus("580.65.06", "9.0")
        nvcc = {f"nvidia-{x}==13.0.*" for x in ("cuda-nvcc", "nvvm", "cuda-crt", "cuda-cccl")}
        self.assertLess(nvcc, self.nvidia_packages())

        self.program(f"{self.wheels}/cu13/bin/nvcc", "echo release 13.0")
        self.assertFalse(nvcc & self.nvidia_packages())
        self.program("bin/cmake", 'echo "$@"')
        configure = "source scripts/environment.sh; configure release"
        self.assertIn(f"-DINGOT_NVCC={self.wheels}/cu13/bin/nvcc", self.shell(configure))
        self.with_system_toolkit(12, 91002)
        self.with_gpus("580.65.06", "7.0")
        self.assertIn(f"-DINGOT_NVCC={self.scratch}/cuda/bin/nvcc", self.shell(configure))

    def test_points_ingot_only_at_wheels_that_suit(self) -> None:
        def chosen() -> set[str]:
            lines = self.shell("source scripts/environment.sh; use_cuda_from_venv; env")
            return set(re.findall(r"INGOT_(\w+=).*/nvidia/(\w+)", lines))

        names = ("NVRTC=", "CUBLAS=", "CUSOLVER=", "CUFFT=", "CUDNN=", "NCCL=")
        self.toolkit(self.wheels / "cu13/lib", 13, 91900)
        self.with_gpus("580.65.06", "9.0")
        self.assertEqual(chosen(), {(name, "cu13") for name in names})
        self.with_gpus("580.65.06", "7.0")
        self.assertEqual(chosen(), set())
        self.toolkit(self.wheels / "old/lib", 12, 91002)
        self.assertEqual(chosen(), {(name, "old") for name in names})
        search = "export LD_LIBRARY_PATH=/other; source scripts/environment.sh; use_cuda_from_venv"
        self.assertIn(
            f"LD_LIBRARY_PATH={self.wheels}/old/lib:/other\n", self.shell(f"{search}; env")
        )

    def test_asks_apt_for_no_version_of_clang_in_particular(self) -> None:
        for level in ("lint", "fuzz"):
            packages = self.installed(level, "apt")
            self.assertIn("clang", packages)
            self.assertEqual([name for name in packages if re.search(r"-\d\d\b", name)], [])
        self.assertIn("clang-format==14.0.6", self.installed("lint", "pip"))


if __name__ == "__main__":
    unittest.main()
