#!/usr/bin/env python3
"""Times PyTorch's `a[mask]` on 64M floats at 50% density, as `ingot-bench --host-loops` does.

Usage: mask_read.py [--cpu]
"""

import json
import sys

from peers import Torch, measure
from workloads import Adapter, Array, M, Workload, normal


def main() -> None:
    if sys.argv[1:] not in ([], ["--cpu"]):
        sys.exit(__doc__)
    device = "cpu" if sys.argv[1:] else "cuda"
    peer = Torch(device, compiled=False)
    a = peer.make(*normal(64 * M))
    mask = a > 0

    def read(_: Adapter) -> Array:
        return a[mask]

    figures = measure(peer, Workload(read, inputs=[], floor=None, state=0))
    print(json.dumps({"peer": "torch", "device": device, "figure": "mask_read", **figures}))


if __name__ == "__main__":
    main()
