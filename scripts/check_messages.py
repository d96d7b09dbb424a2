"""Lists the error messages of the library and the tool that no test has provoked and checked.

The tests log what they check in the folder INGOT_TEST_MESSAGE_DIR (tests/support/messages.hpp).
"""

import argparse
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# Messages that no test can provoke, each with the reason.
EXEMPT = {
    "Ingot was built without it": "only a build without CUB says it",
    "compile: /bin/sh failed: {}": "only a machine with no working shell says it",
    "{}, which does not run here": "only a build with CUB says it",
}
# The type that is logged for what a program printed.
ANY_TYPE = "*"

TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?\*/|R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\])*"|\d[\w'.]*|'(?:\\.|[^'\\])+'|\w+|\S""",
    re.DOTALL,
)
NEVER_RETURNS = re.compile(r"\[\[noreturn\]\][\w\s]*?(\w+)\(")
FIELD = re.compile(r"\{\{|\}\}|\{[^{}]*\}")
WILDCARD = "\0"


@dataclass(frozen=True)
class Text:
    """A format string, or a phrase that goes into one."""

    place: str
    text: str
    # The error's type for a format string, or "" if that is a parameter. None for a phrase.
    error: str | None

    @property
    def pattern(self) -> str:
        return FIELD.sub(lambda m: m[0][0] if m[0] in ("{{", "}}") else WILDCARD, self.text)

    def matches(self, message: str) -> bool:
        """Another message may quote this one, so the match may start anywhere."""
        *parts, last = self.pattern.split(WILDCARD)
        position = 0
        for part in parts:
            position = message.find(part, position)
            if position < 0:
                return False
            position += len(part)
        rest = message[position:]
        return last in rest if self.error is None else rest.endswith(last)


def literals_of_call(tokens: list[str], start: int) -> list[str]:
    """The string literals from `start` to the end of the next parentheses, neighbours joined."""
    literals: list[str] = []
    depth = 0
    for index in range(start, len(tokens)):
        token = tokens[index]
        depth += (token == "(") - (token == ")")
        if depth == 0 and token in (")", ";"):
            break
        if token.startswith('"'):
            text = token[1:-1].encode().decode("unicode_escape")
            if tokens[index - 1].startswith('"'):
                text = literals.pop() + text
            literals.append(text)
    return literals


def texts_in(name: str, source: str, throwers: set[str]) -> Iterator[Text]:
    """What `source` gives to fail(), to `throw`, and to the functions that never return."""
    found = [match for match in TOKEN.finditer(source) if not match[0].startswith(("//", "/*"))]
    tokens = [match[0] for match in found]
    for index, token in enumerate(tokens):
        if token != "throw" and not (token in throwers and tokens[index + 1] in ("(", "<")):
            continue
        line = source.count("\n", 0, found[index].start()) + 1
        literals = literals_of_call(tokens, index)
        if token == "fail" and literals:
            error = tokens[tokens.index(">", index) - 1]
            if error == "logic_error":
                continue  # Only a bug raises it.
            yield Text(f"{name}:{line}", literals.pop(0), "" if error == "ErrorType" else error)
        yield from (Text(f"{name}:{line}", text, None) for text in literals if " " in text.strip())


def texts_of_library(root: Path) -> list[Text]:
    tops = ("include", "src", "tools")
    paths = [path for top in tops for path in sorted((root / top).rglob("*.[ch]pp"))]
    sources = {str(path.relative_to(root)): path.read_text() for path in paths}
    headers = "".join(source for name, source in sources.items() if name.endswith(".hpp"))
    shared = {"fail", *NEVER_RETURNS.findall(headers)}
    return [
        text
        for name, source in sources.items()
        for text in texts_in(name, source, shared | set(NEVER_RETURNS.findall(source)))
    ]


def note_printed(output: str) -> None:
    """For tests in Python: logs what a failing program printed, as a whole and line by line."""
    if folder := os.environ.get("INGOT_TEST_MESSAGE_DIR"):
        with Path(folder, str(os.getpid())).open("a", encoding="utf-8") as log:
            log.writelines(f"{ANY_TYPE} {text}\0" for text in (output, *output.splitlines()))


def checked_errors(folder: Path) -> set[tuple[str, str]]:
    """Each is a type, as typeid names it, and a message."""
    logs = [path.read_text(encoding="latin-1") for path in folder.iterdir()]
    records = [record.partition(" ") for log in logs for record in log.split("\0") if record]
    return {(error, message) for error, _, message in records}


def untested(texts: list[Text], checked: set[tuple[str, str]]) -> Iterator[Text]:
    """A message does not count for a format if it also fits a narrower one."""
    formats = [text for text in texts if text.error is not None]
    for text in texts:
        fitting = [
            message
            for error, message in checked
            if (error == ANY_TYPE or (text.error or "") in error) and text.matches(message)
        ]
        narrower = [
            other
            for other in (formats if text.error is not None else [])
            if text.matches(other.pattern) and not other.matches(text.pattern)
        ]
        if all(any(other.matches(message) for other in narrower) for message in fitting):
            yield text


def problems(root: Path, folder: Path) -> Iterator[str]:
    for text in untested(texts_of_library(root), checked_errors(folder)):
        if text.text not in EXEMPT:
            yield f"{text.place}: no test checks {text.text!r}"


def main() -> str | None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path, help="the folder that the tests write to")
    parser.add_argument("prefixes", nargs="*", help="only these sources, such as src/ops")
    parser.add_argument("--without", nargs="*", default=[], help="sources that are not built")
    parser.add_argument("--start", action="store_true", help="only make the folder, empty")
    options = parser.parse_args()
    if options.start:
        for old in options.log.glob("[0-9]*"):
            old.unlink()
        options.log.mkdir(exist_ok=True)
        return None
    wanted, unwanted = tuple(options.prefixes or [""]), tuple(options.without)
    lines = problems(ROOT, options.log)
    return (
        "\n".join(x for x in lines if x.startswith(wanted) and not x.startswith(unwanted)) or None
    )


if __name__ == "__main__":
    sys.exit(main())
