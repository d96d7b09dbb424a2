"""Times the models of ingot-models on one peer, with the same weights and the same JSON lines.

`compiles` counts whole graphs here, and not kernels. `launches` is null unless PyTorch is given
--launches, since its profiler may slow the models that follow. JAX runs each model in a child
process, because its peak memory cannot be reset. NumPy is there for its results, and its time
counts only for gpt2_decode_float32. resnet50 runs only if it is named.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import time
import traceback
from typing import Any

from models.data import NAMES, USUAL, Peer, make
from models.numpy_peer import Numpy


def load(options: argparse.Namespace) -> Peer:
    """Imports only the peer that is asked for, since the others may not be installed."""
    if options.peer == "numpy":
        return Numpy()
    if options.peer == "jax":
        os.environ["JAX_PLATFORMS"] = "cpu" if options.cpu else "cuda"
        from models.jax_peer import Jax

        return Jax(not options.cpu)
    from models.torch_peer import Torch

    return Torch(not options.cpu, options.peer == "torch-compile", options.launches)


def measure(peer: Peer, name: str, small: bool) -> dict[str, Any]:
    peer.reset()
    call = make(peer, name, small)
    peer.wait()
    times: list[float] = []
    counts = [peer.compiles()]
    while len(times) < 6 and sum(times[1:]) < 10:
        start = time.perf_counter()
        result = call()
        peer.wait(result)
        times.append(time.perf_counter() - start)
        counts.append(peer.compiles())
        if len(times) == 2:
            check = peer.check(result)
        del result
    peak = peer.peak()
    return {
        "first_s": round(times[0], 3),
        "ms": round(1e3 * statistics.median_high(times[1:]), 4),
        "compiles": counts[1] - counts[0],
        "launches": peer.launches(call),
        "peak_mb": peak and round(peak / 1e6, 1),
        "check": round(check, 6) if math.isfinite(check) else None,
        "recompiles": counts[-1] - counts[1],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=["numpy", "torch", "torch-compile", "jax"])
    parser.add_argument("names", nargs="*", metavar="NAME")
    flags = "cpu", "small", "launches"
    for flag in flags:
        parser.add_argument("--" + flag, action="store_true")
    options = parser.parse_intermixed_args()
    if unknown := set(options.names) - set(NAMES):
        parser.error(f"no model is called {', '.join(sorted(unknown))}")
    names, peer = options.names or USUAL, None
    for name in names:
        try:
            if options.peer == "jax" and len(names) > 1:
                given = ["--" + flag for flag in flags if getattr(options, flag)]
                subprocess.run([sys.executable, __file__, "jax", name, *given], check=True)
                continue
            peer = peer or load(options)
            line = measure(peer, name, options.small)
        except Exception as error:
            traceback.print_exc(limit=-3)
            line = {"error": f"{type(error).__name__}: {error}"[:500]}
        print(json.dumps({"program": name, "peer": options.peer, **line}), flush=True)


if __name__ == "__main__":
    main()
