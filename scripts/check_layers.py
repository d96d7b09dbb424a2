"""Checks that each folder of the library includes only the folders above it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# Each folder by the name that includes spell it with, from the top down.
LAYERS = {
    "ingot": "include/ingot",
    "core": "src/core",
    "graph": "src/graph",
    "schedule": "src/schedule",
    "codegen": "src/codegen",
    "interpreter": "src/interpreter",
    "runtime": "src/runtime",
    "record": "src/record",
    "eval": "src/eval",
    "host": "src/host",
    "routines": "src/routines",
    "ops": "src/ops",
    "io": "src/io",
    "autodiff": "src/autodiff",
    "ma": "src/ma",
    "nn": "src/nn",
    "dist": "src/dist",
}
KERNELS = "runtime_kernels"
# It alone includes fmt, so no other public header may include it.
FMT_HEADER = "ingot/fmt.hpp"
# The headers of the optional component, on which nothing else may depend.
DIST_HEADER = re.compile(r"(?:.*/)?ingot/(dist|sharded_\w+)\.hpp|mpi\.h")
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)[>"]')


def objection(layer: str, header: str, quoted: bool) -> str | None:
    """Why a file of `layer` may not include `header`."""
    folder = header.partition("/")[0]
    if header == "fmt/core.h":
        return "from fmt 12.2 that lacks fmt::format, which is in fmt/format.h"
    if layer == KERNELS:
        return None if folder == KERNELS else "kernels include only one another"
    if layer == "ingot":
        is_standard = not quoted and re.fullmatch(r"[a-z_]+", header)
        allowed = is_standard or (folder == "ingot" and header != FMT_HEADER)
        return None if allowed else "public headers include only standard and public ones"
    if folder in LAYERS:
        order = list(LAYERS)
        return f"{folder} is below {layer}" if order.index(folder) > order.index(layer) else None
    return "name the header by its path under src/" if quoted and folder != KERNELS else None


def violations(root: Path) -> Iterator[str]:
    for entry in sorted((root / "src").iterdir()):
        if entry.name not in LAYERS:
            yield f"src/{entry.name}: it has no place in the list of layers"
    for layer, folder in {**LAYERS, KERNELS: KERNELS}.items():
        for path in sorted((root / folder).rglob("*.[ch][pu]*")):
            for number, line in enumerate(path.read_text().splitlines(), start=1):
                match = INCLUDE.match(line)
                if match and match[2] == "fmt/format.h" and path.match(FMT_HEADER):
                    continue
                is_dist = layer == "dist" or DIST_HEADER.fullmatch(path.as_posix())
                if match and not is_dist and DIST_HEADER.fullmatch(match[2]):
                    yield f"{path.relative_to(root)}:{number}: only dist may include {match[2]}"
                if match and (reason := objection(layer, match[2], quoted=match[1] == '"')):
                    yield f"{path.relative_to(root)}:{number}: includes {match[2]}, but {reason}"


if __name__ == "__main__":
    sys.exit("\n".join(violations(ROOT)) or None)
