"""Turns the manual's C++ into one program, which fails if a block throws or prints something else.

Usage: manual.py OUTPUT.cpp PAGE...

Each `cpp` block of the pages becomes a function. An `output` block right after it
holds what it must print. A line `<!-- given: CODE -->` before it declares what it assumes.
In a table whose columns start with NumPy and Ingot, the code in the second is run in the same way.
"""

import json
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
GIVEN = r"(?:^<!-- given: (?P<given>(?:(?!-->).)*)-->\n+)?"
BLOCK = r"^```(?:cpp|c\+\+)\n(?P<code>.*?)^```\n(?:\n```output\n(?P<output>.*?)^```\n)?"
TABLE = r"^\| NumPy \| Ingot \|[^\n]*\n(?P<rows>(?:\|[^\n]*\n)+)"
INCLUDE = re.compile(r"^#include .*$", re.MULTILINE)


@dataclass
class Sample:
    page: Path
    line: int
    code: str
    given: str
    output: str | None = None


def samples(page: Path) -> Iterator[Sample]:
    text = page.read_text()
    for match in re.finditer(f"{GIVEN}(?:{BLOCK}|{TABLE})", text, re.DOTALL | re.MULTILINE):
        line = text.count("\n", 0, match.start("rows" if match["rows"] else "code")) + 1
        code = match["code"]
        if match["rows"]:
            cells = [re.split(r"(?<!\\)\|", row)[2] for row in match["rows"].splitlines()]
            spans = [re.findall(r"`(.*?)`", cell.replace(r"\|", "|")) for cell in cells]
            code = "".join("".join(f"{{ {span}; }}" for span in row) + "\n" for row in spans)
        yield Sample(page, line, code, match["given"] or "", match["output"])


def function(name: str, sample: Sample) -> str:
    body = f'#line {sample.line} "{sample.page}"\n{INCLUDE.sub("", sample.code)}'
    if "int main()" in body:
        return f"namespace {name} {{\n{body.replace('int main()', 'void run()')}}}\n"
    opening = f"namespace {name} {{\nusing namespace ingot;\nvoid run() {{\n{sample.given}\n{{"
    return f"{opening}\n{body}}}}}}}\n"


def program(found: list[Sample]) -> str:
    includes = {line for sample in found for line in INCLUDE.findall(sample.code)}
    lines = ['#include "support/manual.hpp"', *sorted(includes)]
    lines += [function(f"sample{number}", sample) for number, sample in enumerate(found)]
    lines += ["int main() {", "  return ingot::test::run_samples({"]
    for number, sample in enumerate(found):
        place = json.dumps(f"{sample.page.relative_to(ROOT)}:{sample.line}")
        output = "nullptr" if sample.output is None else json.dumps(sample.output)
        lines.append(f"      {{{place}, sample{number}::run, {output}}},")
    return "\n".join([*lines, "  });", "}\n"])


if __name__ == "__main__":
    pages = [Path(name).resolve() for name in sys.argv[2:]]
    Path(sys.argv[1]).write_text(program([sample for page in pages for sample in samples(page)]))
