"""Run this file as a module to write docs/intent-reference.md again."""

import re
import typing
from dataclasses import MISSING
from pathlib import Path

import pytest

from netwright_compiler import designs
from netwright_compiler.intent import sections
from netwright_compiler.intent.decoding import Keys, Members, Section, keys_of, without_none
from tests.compiler.intents import build, design

DOCS = Path(__file__).parents[2] / "docs"
HEAD = """# Intent reference

Every key of an intent. [The intent language](intent.md) explains how they fit together. Wherever a list is
taken, one value may stand alone. Keys that start with `x-` are ignored, so they can hold YAML anchors.
"""


def takes(hint, found):
    hint = without_none(hint)
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is typing.Annotated:
        return arguments[1].noun
    if origin is typing.Literal:
        return ", ".join(f"`{choice}`" for choice in arguments)
    if origin is tuple:
        return f"{'list' if arguments[-1] is ... else 'pair'}: {takes(arguments[0], found)}"
    if origin is dict:
        return f"mapping: {takes(arguments[1], found)}"
    if isinstance(hint, type) and issubclass(hint, Section):
        return link(hint, found)
    return "a count or a list of indices" if hint is Members else "any value"


def link(section, found):
    if section not in found:
        found.append(section)
    return f"[{section.__name__}](#{section.__name__.lower()})"


def default(value):
    if value is MISSING:
        return "required"
    if isinstance(value, tuple) and value and isinstance(value[0], int):
        return "`{}-{}`".format(*value)
    return f"`{str(value).lower()}`" if isinstance(value, int | str) and value != "" else ""


def reference():
    lines, found = [HEAD], [sections.Document]
    for section in found:
        bases = [base for base in section.__bases__ if base is not Section and Keys not in base.__bases__]
        notes = (
            [f"Also takes the keys of {' and '.join(link(base, found) for base in bases)}."] if bases else []
        )
        notes += [f"A plain value stands for `{section.shorthand}`."] if section.shorthand else []
        lines += [f"## {section.__name__}\n", *([" ".join(notes) + "\n"] if notes else [])]
        lines += ["| Key | Takes | Default | Meaning |", "|---|---|---|---|"]
        own = section.__annotations__
        for name, key in sorted(keys_of(section).items(), key=lambda each: each[1].field not in own):
            if not any(name in keys_of(base) for base in bases):
                lines.append(f"| `{name}` | {takes(key.hint, found)} | {default(key.default)} | {key.doc} |")
        lines.append("")
    return "\n".join(lines)


def test_the_reference_is_current():
    assert (DOCS / "intent-reference.md").read_text() == reference(), "run `make docs`"


def examples():
    pages = ("intent", "hardware", "physical", "places", "roce", "allocation", "routing", "acls")
    return [
        text
        for page in pages
        for text in re.findall(r"```yaml\n(.*?)```", (DOCS / f"{page}.md").read_text(), re.S)
    ]


@pytest.mark.parametrize("number", range(len(examples())))
def test_every_example_compiles(number):
    """A whole intent stands alone; a part is added to the `fabric` design."""
    text = examples()[number]
    compiled = build(text) if text.startswith("schema:") else design("fabric", text)
    plain = design("fabric")
    assert (compiled.gscs, compiled.model) != (plain.gscs, plain.model)


def test_the_examples_of_tenants_compile_together():
    examples = re.findall(r"```yaml\n(.*?)```", (DOCS / "tenants.md").read_text(), re.S)
    compiled = build("".join(examples))
    assert len(compiled.model.tenants) == len(examples) + 1
    assert {vrf.name for each in compiled.gscs.values() for vrf in each.vrfs} == {
        tenant.name for tenant in compiled.model.tenants
    }


@pytest.mark.parametrize("name", designs.names())
def test_every_parameter_of_a_design_is_in_the_docs(name):
    text = (DOCS / "designs.md").read_text()
    assert [word for word in (name, *designs.params(name)) if f"`{word}`" not in text] == []


if __name__ == "__main__":
    (DOCS / "intent-reference.md").write_text(reference())
