"""Prints the best peer's time over Ingot's for each program or model, and checks their results."""

import argparse
import json
import math
import statistics
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

Line = dict[str, Any]
Runs = dict[str, dict[str, Line]]  # By program, then by peer.

# Relative. The usual one is for float64, summed in any order.
USUAL_TOLERANCE = 1e-9
TOLERANCES = {
    "conv2d": 1e-5,  # float32
    # Rounding may move a point across the edge of a ring, or change the step at which it escapes.
    **dict.fromkeys(["azimint_hist", "azimint_naive"], 1e-5),
    **dict.fromkeys(["mandelbrot", "mandelbrot_shrink"], 1e-5),
    **dict.fromkeys(["gpt2_prefill", "gpt2_decode", "attention"], 2e-2),  # bfloat16
    "gpt2_decode_float32": 1e-4,
    "gpt2_train_step": 1e-3,  # A mean over many tokens, from products in bfloat16
    **dict.fromkeys(["resnet18", "resnet50"], 5e-3),  # float16
    # float32. Adam magnifies the rounding of gradients near zero, and more with each step.
    "mlp_train_step": 1e-4,
    "small_mlp_train_step": 1e-3,
}


def read(lines: Iterable[str]) -> Runs:
    runs: Runs = {}
    for line in (json.loads(text) for text in lines if text.startswith("{")):
        if name := line.get("program") or line.get("workload"):
            runs.setdefault(name, {})[line["peer"]] = line
    return runs


def agree(values: list[Any], tolerance: float) -> bool:
    if not all(value is not None and math.isfinite(value) for value in values):
        return False
    return not values or math.isclose(min(values), max(values), rel_tol=tolerance)


def wrong_results(runs: Runs) -> list[str]:
    found = []
    for name, lines in runs.items():
        if "error" in lines.get("ingot", {}):
            found.append(f"{name}: Ingot failed: {lines['ingot']['error']}")
        for key in ("checksum", "check"):
            values = {peer: line[key] for peer, line in lines.items() if key in line}
            if not agree(list(values.values()), TOLERANCES.get(name, USUAL_TOLERANCE)):
                found.append(f"{name}: the results disagree: {values}")
    return found


def time_of(line: Line) -> float:
    return float(line.get("ms") or line.get("us") or 0)


def print_ratios(runs: Runs) -> dict[str, float]:
    """Gives a ratio for each program that a peer ran. It is 0 where Ingot has no time."""
    ratios = {}
    for name, lines in runs.items():
        ours = lines.get("ingot", {})
        peers = {p: time_of(line) for p, line in lines.items() if p != "ingot" and time_of(line)}
        if not peers:
            continue
        time = time_of(ours)
        ratios[name] = min(peers.values()) / time if time else 0
        shown = f"{ratios[name]:.2f}" if time else "FAILED"
        print(f"{name:24} {shown:>6}  ingot {time} (first {ours.get('first_s')} s)  {peers}")
    return ratios


def summarise(ratios: dict[str, float], least_mean: float, least: float) -> list[str]:
    """Prints a summary, and gives the bounds that were missed."""
    timed = [ratio for ratio in ratios.values() if ratio]
    if not timed:
        return ["no program has times of both Ingot and a peer"]
    mean, worst = statistics.geometric_mean(timed), min(ratios, key=lambda name: ratios[name])
    print(
        f"{len(timed)} of {len(ratios)} ran: geometric mean {mean:.2f}, "
        f"median {statistics.median(timed):.2f}, {sum(r < 0.9 for r in timed)} under 0.9, "
        f"worst {worst} {ratios[worst]:.3f}"
    )
    missed = [f"the geometric mean is under {least_mean}"] if mean < least_mean else []
    return missed + [f"{name} is under {least}" for name in ratios if ratios[name] < least]


def print_totals(runs: Runs) -> None:
    """Of the first calls, for each that ran all the programs."""
    for peer in dict.fromkeys(peer for lines in runs.values() for peer in lines):
        firsts: list[Any] = [lines.get(peer, {}).get("first_s") for lines in runs.values()]
        if None not in firsts:
            print(f"first calls of {peer}: {math.fsum(firsts):.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="JSON lines of Ingot and its peers, at one size")
    parser.add_argument("least_mean", type=float, nargs="?", default=0, help="of the ratios")
    parser.add_argument("least", type=float, nargs="?", default=0, help="of any one ratio")
    args = parser.parse_args()
    runs = read(args.run.read_text().splitlines())
    print_totals(runs)
    if faults := wrong_results(runs) + summarise(print_ratios(runs), args.least_mean, args.least):
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
