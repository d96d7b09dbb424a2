#!/usr/bin/env python3
"""Times the workloads on one peer and prints a JSON line for each.

Usage: peers.py {cupy,torch,torch-compile,jax} [WORKLOAD ...]
       peers.py --cpu {numpy,torch,torch-compile,jax} [WORKLOAD ...]

`us` is wall time per call as a user's loop sees it: calls are issued back to back, the device is
synchronized once per batch, and the median batch counts. `first_s` is the first call, which
includes compilation. Point the peers' cache folders at empty ones to make that a cold figure.
"""

import functools
import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

from workloads import WORKLOADS, Adapter, Array, Run, Workload

BATCHES = 7
BATCH_SECONDS = 0.03
SLOW_SECONDS = 0.1  # a call slower than this is timed three times, singly
LAUNCH_BOUND_US = 200  # torch.compile also tries CUDA graphs for a faster call


class NumpyLike:
    """Forwards to a module that follows NumPy's names."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self.module, name)

    def astype(self, x: Array, dtype: str) -> Array:
        return x.astype(dtype)

    def relu(self, x: Array) -> Array:
        return self.module.maximum(x, 0)

    def put(self, x: Array, index: tuple[slice, ...], value: Array) -> Array:
        x[index] = value
        return x

    def prepare(self, work: Workload) -> Run:
        return functools.partial(work.run, self)


class Numpy(NumpyLike):
    def __init__(self) -> None:
        import numpy
        import scipy.special

        self.module, self.erf = numpy, scipy.special.erf
        self.random = numpy.random.default_rng(0)

    def make(self, kind: Any, shape: tuple[int, ...], dtype: str) -> Array:
        if kind == "normal":
            return self.random.standard_normal(shape, dtype="float32").astype(dtype)
        if kind == "positive":
            return (self.random.random(shape, dtype="float32") + 0.5).astype(dtype)
        return self.random.integers(0, kind, shape, dtype="int32").astype(dtype)

    def uniform(self, count: int, *_: object) -> Array:
        return self.random.random(count, dtype="float32")

    def wait(self, _: object) -> None:
        pass


class Cupy(NumpyLike):
    def __init__(self) -> None:
        import cupy
        import cupyx.scipy.special

        self.module, self.erf = cupy, cupyx.scipy.special.erf

    def make(self, kind: Any, shape: tuple[int, ...], dtype: str) -> Array:
        random = self.module.random
        if kind == "normal":
            return random.standard_normal(shape, dtype="float32").astype(dtype)
        if kind == "positive":
            return (random.random(shape, dtype="float32") + 0.5).astype(dtype)
        return random.randint(0, kind, shape, dtype="int32").astype(dtype)

    def uniform(self, count: int, *_: object) -> Array:
        return self.module.random.random(count, dtype="float32")

    def wait(self, _: object) -> None:
        self.module.cuda.Device().synchronize()


class Jax(NumpyLike):
    def __init__(self, device: str) -> None:
        os.environ["JAX_PLATFORMS"] = device
        import jax
        import jax.scipy.special

        jax.config.update("jax_enable_x64", True)
        # Its default multiplies float32 in TF32, which the other peers and Ingot do not.
        jax.config.update("jax_default_matmul_precision", "highest")
        self.jax, self.module, self.erf = jax, jax.numpy, jax.scipy.special.erf
        self.seed = 0

    def put(self, x: Array, index: tuple[slice, ...], value: Array) -> Array:
        return x.at[index].set(value)

    def make(self, kind: Any, shape: tuple[int, ...], dtype: str) -> Array:
        self.seed += 1
        random = self.jax.random
        key = random.key(self.seed)
        if kind == "normal":
            return random.normal(key, shape, "float32").astype(dtype)
        if kind == "positive":
            return random.uniform(key, shape, "float32", 0.5, 1.5).astype(dtype)
        return random.randint(key, shape, 0, kind, "int32").astype(dtype)

    def uniform(self, count: int, seeds: Array, index: int) -> Array:
        return self.jax.random.uniform(self.jax.random.key(seeds[index]), (count,), "float32")

    def prepare(self, work: Workload) -> Run:
        donated = tuple(range(work.state))
        jitted: Run = self.jax.jit(functools.partial(work.run, self), donate_argnums=donated)
        return jitted

    def wait(self, result: object) -> None:
        self.jax.block_until_ready(result)


class Torch:
    def __init__(self, device: str, compiled: bool) -> None:
        import torch

        self.torch, self.device, self.compiled = torch, device, compiled
        for name in "sqrt log exp erf tanh relu roll cumsum where".split():
            setattr(self, name, getattr(torch, name))

    def sum(self, x: Array, axis: int | None = None, keepdims: bool = False) -> Array:
        return x.sum(dim=axis, keepdim=keepdims)

    def mean(self, x: Array, axis: int | None = None, keepdims: bool = False) -> Array:
        return x.mean(dim=axis, keepdim=keepdims)

    def var(self, x: Array, axis: int | None = None) -> Array:
        return x.var(dim=axis, correction=0)

    def max(self, x: Array, axis: int | tuple[()] = (), keepdims: bool = False) -> Array:
        return x.amax(dim=axis, keepdim=keepdims)

    def min(self, x: Array, axis: int | tuple[()] = (), keepdims: bool = False) -> Array:
        return x.amin(dim=axis, keepdim=keepdims)

    def argmin(self, x: Array, axis: int) -> Array:
        return x.argmin(dim=axis)

    def sort(self, x: Array) -> Array:
        return x.sort(stable=True).values

    def median(self, x: Array, axis: int) -> Array:
        """NumPy's. PyTorch's own is the lower of the middle two, and its quantile refuses 64M."""
        ordered, count = x.sort(dim=axis).values, x.shape[axis]
        return (ordered.select(axis, (count - 1) // 2) + ordered.select(axis, count // 2)) / 2

    def uniform(self, count: int, *_: object) -> Array:
        return self.torch.rand(count, device=self.device)

    def astype(self, x: Array, dtype: str) -> Array:
        return x.to(getattr(self.torch, dtype))

    def put(self, x: Array, index: tuple[slice, ...], value: Array) -> Array:
        x[index] = value
        return x

    def make(self, kind: Any, shape: tuple[int, ...], dtype: str) -> Array:
        torch = self.torch
        if kind == "normal":
            return self.astype(torch.randn(shape, device=self.device), dtype)
        if kind == "positive":
            return self.astype(torch.rand(shape, device=self.device) + 0.5, dtype)
        return self.astype(torch.randint(0, kind, shape, device=self.device), dtype)

    def prepare(self, work: Workload) -> Run:
        if not self.compiled:
            return functools.partial(work.run, self)
        return functools.partial(self.torch.compile(work.run, dynamic=False), self)

    def prepare_graph(self, work: Workload, args: list[Array]) -> Run:
        """A CUDA graph over `args`, which it updates in place, so that a call copies nothing."""

        def step() -> Array:
            result = work.run(self, *args)
            for index in range(work.state):
                args[index].copy_(result[index])
            return result[work.state :] if work.state else result

        # Every workload's step has the same code, and after eight compiles of it Dynamo gives up.
        self.torch._dynamo.reset()
        for array in args:
            self.torch._dynamo.mark_static_address(array)
        graphed: Run = self.torch.compile(step, mode="reduce-overhead", dynamic=False)
        return graphed

    def wait(self, _: object) -> None:
        if self.device == "cuda":
            self.torch.cuda.synchronize()


PEERS: dict[str, Callable[[str], Adapter]] = {
    "numpy": lambda device: Numpy(),
    "cupy": lambda device: Cupy(),
    "jax": Jax,
    "torch": lambda device: Torch(device, compiled=False),
    "torch-compile": lambda device: Torch(device, compiled=True),
}


def measure(peer: Adapter, work: Workload) -> dict[str, float | str]:
    args = [peer.make(*spec) for spec in work.inputs]
    figures = time_calls(peer, peer.prepare(work), args, work.state)
    is_short = float(figures["us"]) < LAUNCH_BOUND_US
    if is_short and isinstance(peer, Torch) and peer.compiled and peer.device == "cuda":
        graphed = time_calls(peer, peer.prepare_graph(work, args), [], 0)
        if float(graphed["us"]) < float(figures["us"]):
            figures |= {"us": graphed["us"], "mode": "reduce-overhead"}
    return figures


def time_calls(
    peer: Adapter, call: Run, args: list[Array], state: int, batch_seconds: float = BATCH_SECONDS
) -> dict[str, float | str]:
    peer.wait(args)

    def seconds_per_call(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            result = call(*args)
            if state:
                args[:state] = result[:state]
        peer.wait(result)
        return (time.perf_counter() - start) / calls

    first = seconds_per_call(1)
    if seconds_per_call(1) > SLOW_SECONDS:
        calls, batches = 1, 3
    else:
        seconds_per_call(2)
        calls, batches = max(3, int(batch_seconds / seconds_per_call(3))), BATCHES
    median = statistics.median(seconds_per_call(calls) for _ in range(batches))
    return {"us": round(median * 1e6, 1), "first_s": round(first, 3)}


def main() -> None:
    device = "cpu" if "--cpu" in sys.argv else "cuda"
    words = [word for word in sys.argv[1:] if word != "--cpu"]
    if not words or words[0] not in PEERS:
        sys.exit(__doc__)
    peer = PEERS[words[0]](device)
    for name in words[1:] or WORKLOADS:
        try:
            figures = measure(peer, WORKLOADS[name])
        except Exception as error:  # a peer that cannot run a workload is a result too
            figures = {"error": repr(error)[:200]}
        print(
            json.dumps({"peer": words[0], "device": device, "workload": name, **figures}),
            flush=True,
        )


if __name__ == "__main__":
    main()
