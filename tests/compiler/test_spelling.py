"""A suggestion is offered only when it is close."""

import re

import pytest
from typer.testing import CliRunner

from netwright_compiler.base.diagnostics import suggest
from netwright_compiler.base.spelling import closest
from netwright_controller.cli.main import app
from tests.compiler.intents import design, refusal

KNOWN = ["gpu", "mtu", "nic", "nics", "tier", "leaves", "speed", "share", "vlan"]
KNOWN += ["pod1/leaf1", "pod2/leaf1", "Ethernet1/1"]


@pytest.mark.parametrize(
    ("word", "meant"),
    [
        *[("mut", "mtu"), ("teir", "tier"), ("leafs", "leaves"), ("SPEEED", "speed"), ("vlam", "vlan")],
        *[("pod2/laef1", "pod2/leaf1"), ("ethernet1/1", "Ethernet1/1")],
        *[
            ("bgp", ""),
            ("cpu", ""),
            ("plan", ""),
            ("shape-of", ""),
            ("", ""),
            ("x" * 500, ""),
        ],
    ],
)
def test_only_a_slip_is_corrected(word, meant):
    assert closest(word, KNOWN) == meant


@pytest.mark.parametrize(
    ("word", "meant"), [("100g-dr", ""), ("400g-sr4", ""), ("400g-dr", "400g-dr4"), ("100g-dca", "100g-dac")]
)
def test_an_optic_of_another_reach_is_never_suggested(word, meant):
    assert closest(word, ["100g-dac", "100g-sr4", "400g-dr4", "400g-fr4"]) == meant


def test_without_a_close_name_the_choices_are_listed():
    assert suggest("bgp", ["gpu", "nic"]) == "choose from gpu, nic"


@pytest.mark.parametrize(
    ("model", "meant"),
    [
        ("sn5610", "nvidia-sn5610"),
        ("arista-7060x6", "arista-7060x6-64pe"),
        ("arista-dcs-7060x6-64pe-f", "arista-7060x6-64pe"),
        ("cisco-n9k-c93180yc-fx3", "cisco-93180yc-fx3"),
        ("sw-64x800", "sw-64x800g"),
        ("sw-32x800g", None),
        ("sw-128x800g", None),
        ("nvidia-sn5400", None),
        ("juniper-qfx5220-32cd", None),
    ],
)
def test_a_model_with_other_figures_is_never_suggested(model, meant):
    help = refusal(design, "leaf-spine", f"\noverrides: {{leaf1: {{hardware: {model}}}}}").help
    assert help == f"did you mean `{meant}`?" if meant else help.startswith("choose from arista-")


@pytest.mark.parametrize(
    ("typed", "hint"),
    [
        ("deploy", ""),
        ("compil", "Did you mean 'compile'?"),
        ("lab drop", ""),
        ("lab dwon", "Did you mean 'down'?"),
        ("compile --port", ""),
        ("compile --ot", "(Possible options: --out)"),
    ],
)
def test_the_command_line_suggests_only_what_is_close(typed, hint):
    said = CliRunner().invoke(app, typed.split())
    assert said.exit_code == 2
    assert re.fullmatch(
        rf"Error: No such (command|option:) \S+ ?{re.escape(hint)}", said.output.splitlines()[-1]
    )
