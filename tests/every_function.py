"""Writes a program that links only if every function in the public headers is defined.

Usage: every_function.py OUTPUT CLANG INCLUDE_DIRECTORIES HEADER...

Clang lists the functions that the headers declare and do not define. The program refers to each by
its symbol, which covers private members and constructors too. A template has no symbol, so one that
lacks a body is reported here.
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

INCLUDE = Path(__file__).resolve().parent.parent / "include"
FUNCTIONS = {
    "FunctionDecl",
    "CXXMethodDecl",
    "CXXConstructorDecl",
    "CXXDestructorDecl",
    "CXXConversionDecl",
}
BODIES = {"CompoundStmt", "CXXTryStmt"}
NEED_NO_BODY = {"explicitlyDeleted", "explicitlyDefaulted", "isImplicit", "pure"}
# Far fewer would mean that clang's output was misread.
FEWEST_SYMBOLS = 200

Node = dict[str, Any]


def syntax_trees(clang: str, directories: list[str], headers: list[str]) -> Iterator[Node]:
    """One for each block of namespace ingot."""
    source = "".join(f'#include "{path}"\n' for path in headers)
    command = [clang, "-std=c++20", "-fsyntax-only", "-w", "-x", "c++", "-", f"-I{INCLUDE}"]
    command += [f"-idirafter{directory}" for directory in directories if directory]
    command += ["-Xclang", "-ast-dump=json", "-Xclang", "-ast-dump-filter=ingot"]
    text = subprocess.check_output(command, input=source, text=True)
    end = 0
    while (start := text.find("{", end)) >= 0:
        tree, end = json.JSONDecoder().raw_decode(text, start)
        yield tree


def functions(node: Node) -> Iterator[Node]:
    # The members of an instantiated class get their bodies only when they are used.
    if node.get("kind") == "ClassTemplateSpecializationDecl":
        return
    children = node.get("inner", [])
    if node.get("kind") == "FunctionTemplateDecl":
        # The pattern comes first, and then its instantiations.
        yield next(child for child in children if child.get("kind") in FUNCTIONS)
    elif node.get("kind") in FUNCTIONS:
        yield node
    else:
        for child in children:
            yield from functions(child)


def undefined(declarations: list[Node]) -> list[Node]:
    """The first declaration of each function that has no definition among them."""
    first: dict[str, str] = {}
    defined = set()
    for node in declarations:
        first[node["id"]] = first.get(node.get("previousDecl", ""), node["id"])
        has_body = any(child.get("kind") in BODIES for child in node.get("inner", []))
        if has_body or NEED_NO_BODY & node.keys():
            defined.add(first[node["id"]])
    return [node for node in declarations if first[node["id"]] == node["id"] not in defined]


def program(symbols: list[str]) -> str:
    lines = [f'void use_{number}() asm("{symbol}");' for number, symbol in enumerate(symbols)]
    lines += ["void (*volatile kept)();", "int main() {"]
    lines += [f"  kept = use_{number};" for number in range(len(symbols))]
    return "\n".join([*lines, "}\n"])


def main() -> None:
    output, clang, directories, *headers = sys.argv[1:]
    trees = syntax_trees(clang, directories.split(";"), headers)
    missing = undefined([function for tree in trees for function in functions(tree)])
    if templates := [node["name"] for node in missing if "mangledName" not in node]:
        sys.exit(f"these templates are declared and not defined: {', '.join(templates)}")
    if len(missing) < FEWEST_SYMBOLS:
        sys.exit(f"clang listed only {len(missing)} functions")
    Path(output).write_text(program(sorted({node["mangledName"] for node in missing})))


if __name__ == "__main__":
    main()
