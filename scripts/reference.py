#!/usr/bin/env python3
"""Writes docs/reference.md from the public headers and their comments.

The tests fail if that page is stale, or if docs/environment.md lacks a variable.
"""

import os
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# The order of the page. Any other header follows these.
TITLES = {
    "array": "Array",
    "creation": "Creation",
    "elementwise": "Elementwise functions",
    "reductions": "Reductions",
    "scans": "Scans",
    "order": "Sorting and counting",
    "sets": "Sets",
    "products": "Products",
    "linalg": "Linear algebra",
    "fft": "Fourier transforms",
    "numerics": "Norms, interpolation and fitting",
    "signal": "Signals",
    "random": "Random numbers",
    "autodiff": "Gradients",
    "nn": "Neural networks",
    "convolution": "Convolutions",
    "optimizers": "Optimizers",
    "attention": "Attention",
    "views": "Views",
    "copies": "Copies",
    "indexing": "Indexing",
    "editing": "Inserting and deleting",
    "host_loops": "Host loops",
    "ma": "Masked arrays",
    "ma_array": "MaskedArray",
    "ma_host_loops": "Host loops over masked arrays",
    "io": "Files and printing",
    "fmt": "Formatting with fmt",
    "bytes": "Bytes and bits",
    "evaluation": "Evaluation",
    "user_kernels": "User kernels",
    "interop": "Shared memory",
    "streams": "Streams",
    "dist": "Distributed arrays",
    "sharded_array": "ShardedArray",
    "sharded_elementwise": "Sharded elementwise functions",
    "sharded_routines": "Other sharded functions",
    "device": "Devices",
    "dtype": "Dtypes",
    "shape": "Shapes and axes",
    "process": "Statistics and memory",
    "errors": "Errors",
}

INTRODUCTION = """\
# Reference

<!-- scripts/reference.py writes this page from include/ingot. Edit the headers, and run it. -->

Every public name, in namespace `ingot`. A function with a NumPy name does what NumPy 2 does, unless
its remark or the [list of differences](numpy.md#differences) says otherwise. For brevity,
`const Array&` is written `Array` here, and `std::` is left out.
[Environment variables](environment.md) have a page of their own.
"""

TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?\*/|^\#[^\n]*|\n[ ]*(?=\n)|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'|\w+|::|.""",
    re.DOTALL | re.MULTILINE,
)
TEMPLATE = r"template <.*?> "
TYPE = re.compile(
    rf"(?:{TEMPLATE})?(class|struct|enum(?: class)?) ([\w:<>]*\w>?)(?: final)?( : .*)?"
)
TABLE = re.compile(r'#include "ingot/(\w+\.def)"')
COMMENT = re.compile(r"^//.*\n", re.MULTILINE)
# The fifth column of elementwise.def, with its bound if it has one.
ROW_WITH_DOMAIN = re.compile(
    r"^INGOT_\w+\((?:[^,\n]+, ){4}(?!everywhere)(\w+(?:\([-\d][^)]*\))?)", re.MULTILINE
)


@dataclass
class Row:
    declaration: str
    remark: str


# A string is prose between tables.
Item = Row | str


class HeaderReader:
    """Follows the scopes of a header that clang-format has laid out, and skips function bodies."""

    def __init__(self, text: str) -> None:
        self.tokens = iter(TOKEN.findall(text))

    def skip_braces(self) -> str:
        """Takes tokens up to the brace that closes the one just taken."""
        text, depth = "{", 1
        while depth > 0:
            token = next(self.tokens)
            depth += (token == "{") - (token == "}")
            text += "" if token.startswith("//") else token
        return text

    def read_scope(self, prefix: str = "", kind: str = "namespace") -> list[Item]:
        """The public declarations up to the scope's closing brace. `prefix` qualifies them."""
        items: list[Item] = []
        code, remark, prose = "", "", ""
        is_public = kind != "class"

        def finish(inner: list[Item] | None = None) -> None:
            nonlocal code, remark, prose
            head = " ".join(code.split())
            if is_public and prose:
                items.append(prose.strip())
            if is_public and is_for_users(head, has_members=inner is not None):
                items.append(Row(simplified(head, prefix), remark.strip()))
            if is_public:
                items.extend(inner or [])
            code, remark, prose = "", "", ""

        for token in self.tokens:
            head = " ".join(code.split())
            is_nested = code.count("(") > code.count(")")
            if token.startswith("///<"):
                if head:
                    remark += token[4:]
                elif is_public and isinstance(items[-1], Row):
                    items[-1].remark = f"{items[-1].remark}{token[4:]}".strip()
            elif token.startswith("///"):
                remark += token[3:]
            elif token.startswith("//"):
                if not re.match(r"// (NOLINT| namespace|namespace)", token):
                    prose += " " + token[2:].removeprefix(" ----").strip()
            elif token.startswith(("/*", "#")):
                continue
            elif is_nested:
                code += token
            elif token == "}":
                break
            elif token == ";" or (token == "," and kind == "enum"):
                finish()
            elif token == ":" and head in ("public", "protected", "private"):
                is_public, code = head == "public", ""
            elif token != "{":
                code += token
            elif head.startswith("namespace "):
                name = re.sub(r"^ingot(::|$)", "", head.split()[1])
                inner = self.read_scope(f"{prefix}{name}::" if name else prefix)
                if remark:
                    items.append(remark.strip())
                items.extend(inner if name != "detail" else [])
                code, remark, prose = "", "", ""
            elif match := TYPE.fullmatch(head):
                code = re.sub(r" : (ingot::)?detail::.*", "", head)
                finish(self.read_scope(f"{prefix}{match[2]}::", match[1].split()[0]))
            elif ")" in head and "concept " not in head and not head.endswith("="):
                self.skip_braces()
                finish()
            else:
                code += self.skip_braces()
        finish()
        return items


def is_for_users(declaration: str, has_members: bool) -> bool:
    if not has_members and TYPE.fullmatch(declaration):
        return False
    is_plumbing = re.match(r"friend (struct |class )?[\w:]+$|using \w+::\w+$|~", declaration)
    is_immobile = re.fullmatch(r"(\w+)\(\1&&\) = delete", declaration)
    is_internal = "detail::" in declaration and "= delete" not in declaration
    return bool(declaration) and not (is_plumbing or is_immobile or is_internal)


def simplified(declaration: str, prefix: str) -> str:
    """As the page shows it: qualified, and without what a caller need not know."""
    text = re.sub(r"(?<=[)t]) : \w+\(.*", "", declaration)  # A constructor's initialisers.
    text = re.sub(
        r"\[\[.*?\]\] |\b(inline|constexpr) |\bstd::(?!abs\b|is[a-z]|signbit)| noexcept", "", text
    )
    text = re.sub(r"(?<=[(, ])const ([\w:<>, ]+?)&(?=[ ,)])", r"\1", text)
    text = text.removesuffix(" = default").replace("( ", "(").replace(" )", ")").replace(" ,", ",")
    if text.startswith(("friend ", "using enum", "using std")):
        return text.removeprefix("friend ")
    if match := TYPE.fullmatch(text):
        return text[: match.start(2)] + prefix + text[match.start(2) :]
    name = re.search(r"\boperator\b|\w+(?=\(|\{| =|$)", text)
    assert name, declaration
    return text[: name.start()] + prefix + text[name.start() :]


def cell(text: str) -> str:
    return text.replace("|", r"\|")


def prose_text(text: str) -> str:
    """Keeps Markdown from taking a comment's C++ for markup."""
    parts = text.split("`")
    parts[::2] = [re.sub(r"([<*]|(?<!\w)_)", r"\\\1", part) for part in parts[::2]]
    return "`".join(parts)


def title_of(header: Path) -> str:
    return TITLES.get(header.stem, header.stem.replace("_", " ").capitalize())


def table_text(table: Path, header: Path) -> str:
    """The table's comments on its public rows appear only in the header of the same name."""
    preamble, heading, rows = table.read_text().partition("// ----")
    rows = re.sub(
        r"^(//.*\n|\n)*INGOT_OPERATION.*\n( +.*\n)?", "", heading + rows, flags=re.MULTILINE
    )
    if header.stem != table.stem:
        rows = COMMENT.sub("", rows)
    if header.stem == "ma":
        rows = ROW_WITH_DOMAIN.sub(r"/// Domain: `\1`\n\g<0>", rows)
    return COMMENT.sub("", preamble) + rows


def declarations(header: Path) -> list[Item]:
    """What a header declares, itself or through its macros and tables."""
    body = header.read_text().partition("#pragma once")[2]
    if "#define" in body:
        body = TABLE.sub(lambda match: table_text(header.with_name(match[1]), header), body)
        body = re.sub(r"^#include .*", "", body, flags=re.MULTILINE)
        preprocess = [os.environ.get("CXX", "c++"), "-E", "-C", "-P", "-x", "c++", "-"]
        body = subprocess.check_output(preprocess, input=body, text=True)
        body = re.sub(r"(?<=operator) (?=[^\w ]+\()", "", body)
    return HeaderReader(body).read_scope()


def section(header: Path) -> Iterator[str]:
    opening = header.read_text().partition("#pragma once")[0]
    summary = " ".join(re.sub(r"^//", "", opening, flags=re.MULTILINE).split())
    yield f"\n## {title_of(header)}\n\n`<ingot/{header.name}>`. {prose_text(summary)}"
    is_in_table = False
    for item in declarations(header):
        if isinstance(item, str):
            yield f"\n**{item}**" if not item.endswith(".") else f"\n{prose_text(item)}"
        else:
            if not is_in_table:
                yield "\n| Declaration | Remark |\n|---|---|"
            yield f"| `{cell(item.declaration)}` | {cell(prose_text(item.remark))} |"
        is_in_table = isinstance(item, Row)


def reference(root: Path) -> str:
    order = list(TITLES)
    headers = [path for path in (root / "include/ingot").glob("*.hpp") if path.stem != "ingot"]
    headers.sort(key=lambda path: ([*order, path.stem].index(path.stem), path.stem))
    links = [f"[{title}](#{title.lower().replace(' ', '-')})" for title in map(title_of, headers)]
    lines = [INTRODUCTION, " ·\n".join(links)]
    return "\n".join(lines + [line for header in headers for line in section(header)]) + "\n"


def problems(root: Path) -> Iterator[str]:
    page = (root / "docs/reference.md").read_text().splitlines()
    expected = reference(root).splitlines()
    if page != expected:
        yield "docs/reference.md is stale: run scripts/reference.py"
        yield from (f"  it lacks: {line}" for line in expected if line not in page)

    sources = [path for folder in ("src", "tools") for path in (root / folder).rglob("*.[ch]pp")]
    read = {
        name for path in sources for name in re.findall(r'"(INGOT_\w+[A-Z])"', path.read_text())
    }
    table = (root / "docs/environment.md").read_text()
    listed = set(re.findall(r"^\| `(INGOT_\w+)`", table, re.MULTILINE))
    yield from (f"docs/environment.md lacks {name}" for name in sorted(read - listed))
    yield from (
        f"docs/environment.md has {name}, which nothing reads" for name in sorted(listed - read)
    )


if __name__ == "__main__":
    (ROOT / "docs/reference.md").write_text(reference(ROOT))
