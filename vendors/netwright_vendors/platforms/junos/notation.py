"""The braces that Junos prints, read into a tree and written from one."""

import re
from collections.abc import Iterator

from netwright_vendors.formats.text.tree import Tree

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|/\*.*?\*/|#[^\n]*|[{};\[\]]|[^\s{};\[\]"]+|"', re.DOTALL)
_BARE = re.compile(r"[\w./:-]+", re.ASCII)


def parse(text: str) -> Tree:
    """Comments are dropped. What is not well formed is read as far as it goes; `faults` reports it."""
    sections: list[Tree] = [{}]
    words: list[str] = []
    for token in _tokens(text):
        if token not in ("{", ";", "}"):
            words.append(token[1:-1] if token[0] == '"' and _BARE.fullmatch(token[1:-1]) else token)
            continue
        if words:
            children = sections[-1].setdefault(" ".join(words), {})
            words = []
            if token == "{":
                sections.append(children)
        if token == "}" and len(sections) > 1:
            sections.pop()
    if words:
        sections[-1].setdefault(" ".join(words), {})
    return sections[0]


def faults(text: str) -> Iterator[str]:
    depth = 0
    previous = ";"
    for token in _tokens(text):
        depth += (token == "{") - (token == "}")
        if token == '"':
            yield "a quotation mark is never closed"
        elif depth < 0:
            yield "a closing brace has no opening one"
            return
        elif token == "}" and previous not in ("{", ";", "}"):
            yield "a statement lacks its semicolon"
        elif token == "{" and previous in ("{", ";", "}"):
            yield "a section has no name"
        previous = token
    if depth:
        yield "a brace is never closed"
    elif previous not in (";", "}"):
        yield "the last statement lacks its semicolon"


def write(config: Tree, indent: str = "") -> str:
    lines = []
    for line, children in config.items():
        ending = f" {{\n{write(children, indent + '    ')}{indent}}}" if children else ";"
        lines.append(f"{indent}{line}{ending}\n")
    return "".join(lines)


def quoted(text: str) -> str:
    return text if _BARE.fullmatch(text) else '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def description(text: str) -> str:
    return text and f"description {quoted(text)}"


def one_or_list(values: list[str]) -> str:
    return values[0] if len(values) == 1 else f"[ {' '.join(values)} ]"


def leaves(*lines: object) -> Tree:
    """A statement for each line, where a false one stands for a statement that does not apply."""
    return {str(line): {} for line in lines if line}


def section(header: str, *parts: Tree) -> Tree:
    """Nothing, when it would be empty."""
    body = {line: children for part in parts for line, children in part.items()}
    return {header: body} if body else {}


def _tokens(text: str) -> Iterator[str]:
    return (
        token for token in _TOKEN.findall(text.replace("\r\n", "\n")) if not token.startswith(("#", "/*"))
    )
