"""The release that a switch is said to run."""

from netwright_compiler import designs
from tests.compiler.intents import build, design, refusal

STATED = designs.text("leaf-spine") + "overrides: {leaf1: {platform: eos, release: 4.30}}\n"


def test_a_release_keeps_its_digits_and_its_line():
    compiled = build(STATED)
    assert {name: gsc.release for name, gsc in compiled.gscs.items() if gsc.release} == {"leaf1": "4.30"}
    assert compiled.sources.setting("leaf1", "release").line == STATED.count("\n")


def test_another_platform_does_not_inherit_the_release():
    assert build(STATED, platform="eos").gscs["leaf1"].release == "4.30"
    assert build(STATED, platform="junos").gscs["leaf1"].release == ""


def test_a_release_is_one_word():
    error = refusal(design, "leaf-spine", "overrides: {leaf1: {release: the latest}}\n")
    assert "a software release" in error.diagnostics[0].message
