"""Times the programs of ingot-programs on one peer, and prints a JSON line for each.

NumPy, CuPy and PyTorch run the same text. torch-compile compiles the functions marked `@body`, and
skips the programs that have none. JAX has a text of its own, jitted whole.
"""

import argparse
import functools
import json
import os
import time
from collections.abc import Callable
from typing import Any

import numpy
from programs import PROGRAMS
from programs.common import IN, Array, Arrays, Function, Sizes, checksum, use, xp


class Peer:
    def function(self, name: str) -> Function:
        return PROGRAMS[name].run

    def inputs(self, name: str, n: Sizes) -> Any:
        return PROGRAMS[name].inputs(n)

    def wait(self, arrays: Arrays) -> None:
        pass

    def to_host(self, a: Array) -> Array:
        return numpy.asarray(a)


class Numpy(Peer):
    def __init__(self) -> None:
        use(numpy)
        numpy.seterr(divide="ignore")


class Cupy(Peer):
    def __init__(self) -> None:
        import cupy

        use(cupy)
        self.cupy = cupy

    def wait(self, arrays: Arrays) -> None:
        self.cupy.cuda.Device().synchronize()

    def to_host(self, a: Array) -> Array:
        return self.cupy.asnumpy(a)


class Jax(Peer):
    def __init__(self, cpu: bool) -> None:
        if cpu:
            os.environ["JAX_PLATFORMS"] = "cpu"
        import jax
        from programs import jax_forms

        jax.config.update("jax_enable_x64", True)
        jax.config.update("jax_default_matmul_precision", "highest")
        use(jax.numpy)
        self.jax, self.forms = jax, jax_forms

    def function(self, name: str) -> Function:
        form = getattr(self.forms, name, PROGRAMS[name].run)
        jitted: Function = self.jax.jit(form, static_argnums=0)
        return jitted

    def inputs(self, name: str, n: Sizes) -> Any:
        return self.jax.jit(lambda: PROGRAMS[name].inputs(n))()

    def wait(self, arrays: Arrays) -> None:
        self.jax.block_until_ready(arrays)


class Torch(Peer):
    def __init__(self, cpu: bool, compiled: bool) -> None:
        import torch

        def histogram(a: Array, bins: int, weights: Array = None) -> Arrays:
            edges = torch.linspace(a.min().item(), a.max().item(), bins + 1, device=a.device)
            return torch.bincount(torch.bucketize(a, edges[IN], right=True), weights, bins), edges

        torch.set_default_dtype(torch.float64)
        use(torch, torch.compile if compiled else None)
        # PyTorch spells these otherwise, or lacks them on a GPU.
        xp.copy, xp.histogram = torch.clone, histogram
        xp.std = lambda a, axis: a.std(axis, correction=0)
        if not cpu:  # Not set_default_device, whose hook would slow every operation.
            for name in ("arange", "zeros", "empty", "eye", "asarray"):
                setattr(xp, name, functools.partial(getattr(torch, name), device="cuda"))
        self.torch, self.cpu = torch, cpu

    def wait(self, arrays: Arrays) -> None:
        if not self.cpu:
            self.torch.cuda.synchronize()

    def to_host(self, a: Array) -> Array:
        return a.cpu().numpy()


PEERS: dict[str, Callable[[bool], Peer]] = {
    "numpy": lambda cpu: Numpy(),
    "cupy": lambda cpu: Cupy(),
    "jax": Jax,
    "torch": lambda cpu: Torch(cpu, compiled=False),
    "torch-compile": lambda cpu: Torch(cpu, compiled=True),
}


def measure(peer: Peer, name: str, n: Sizes) -> dict[str, Any]:
    function, originals = peer.function(name), peer.inputs(name, n)

    def call() -> tuple[float, Arrays]:
        inputs = [xp.copy(a) for a in originals]  # Programs write to their inputs.
        peer.wait(inputs)
        start = time.perf_counter()
        results = function(n, *inputs)
        peer.wait(results)
        return time.perf_counter() - start, results

    first, results = call()
    # NumPy has nothing to warm up.
    times = [first] if isinstance(peer, Numpy) and first > 1.5 else []
    while len(times) < 5 and sum(times) < 1.5:
        taken, results = call()
        times.append(taken)
    return {
        "first_s": round(first, 3),
        "ms": round(1e3 * sorted(times)[(len(times) - 1) // 2], 3),
        "compiles": None,
        "launches": None,
        "checksum": checksum(results, peer.to_host),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    for flag in ("--cpu", "--small", "--medium"):
        parser.add_argument(flag, action="store_true")
    parser.add_argument("names", nargs="*", metavar="NAME")
    args = parser.parse_intermixed_args()
    if unknown := set(args.names) - set(PROGRAMS):
        parser.error(f"no program is called {', '.join(sorted(unknown))}")

    peer = PEERS[args.peer](args.cpu)
    for name, program in PROGRAMS.items():
        if args.names and name not in args.names:
            continue
        if args.peer == "torch-compile" and not program.compiles:
            continue
        n = program.small if args.small else program.medium if args.medium else program.full
        try:
            line = measure(peer, name, n)
        except Exception as error:  # A peer that cannot run a program is a result too.
            line = {"error": f"{type(error).__name__}: {error}"[:300]}
        print(json.dumps({"program": name, "peer": args.peer, **line}), flush=True)


if __name__ == "__main__":
    main()
