"""What an external peer gets when its entry says little: a new one, and one that release 0.1.0 set up."""

from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from netwright_compiler import designs, gsc
from netwright_compiler.allocation.allocations import Allocations
from netwright_vendors.api import features, registry
from netwright_vendors.api.platform import Impact
from netwright_vendors.api.rendering import render_all
from tests.compiler.intents import build, refusal

NOTHING = (gsc.Term("all", "deny"),)


def intent(keys="", accept="0.0.0.0/0", name="isp"):
    entry = f"{name}: {{switch: spine1, asn: 64500, accept: [{accept}], {keys}}}"
    return f"{designs.text('leaf-spine')}external:\n  {entry}\n"


def session(compiled):
    """The peer's group, the terms of its export, and the MTU of its port."""
    border = compiled.gscs["spine1"]
    (group,) = (each for each in border.bgp.groups if each.name.startswith("external."))
    (terms,) = (each.terms for each in border.policies if each.name == group.export_policy)
    return group, terms, next(port.mtu for port in border.ports if port.kind == "external")


@pytest.fixture(scope="module")
def old():
    holders = dict(build(intent()).allocations.holders())
    del holders["/"]["standard-peers"]
    return SimpleNamespace(allocations=Allocations.of(holders))


def test_a_new_peer_is_sent_nothing_and_has_standard_settings():
    first = build(intent())
    for compiled in (first, build(intent(), first)):
        group, terms, mtu = session(compiled)
        assert (terms, mtu, group.keepalive, group.hold, group.max_prefixes) == (
            NOTHING,
            1500,
            30,
            90,
            12_000,
        )


@pytest.mark.parametrize(
    ("keys", "timers"), [("hold: 9", (3, 9)), ("keepalive: 60", (60, 180)), ("keepalive: 1, hold: 9", (1, 9))]
)
def test_one_timer_gives_the_other(keys, timers):
    group, _, _ = session(build(intent(keys)))
    assert (group.keepalive, group.hold) == timers


def test_an_old_peer_is_refused_until_it_names_an_export_and_then_nothing_moves(old):
    error = refusal(build, intent(), old)
    assert (error.code, "`export: to-external`" in error.help) == ("export-needed", True)
    stated = build(intent("export: to-external"), old)
    excused = build(intent(), old, excused=lambda message: True)
    for compiled in (stated, build(intent("export: to-external"), stated), excused):
        group, terms, mtu = session(compiled)
        assert (terms[-1].prefixes, mtu, group.keepalive, group.hold) == ("pools", 9100, 3, 9)
    assert refusal(build, intent(), excused).code == "export-needed"


def test_an_old_peer_takes_what_its_entry_gives_and_a_new_one_beside_it_is_new(old):
    group, terms, mtu = session(build(intent("export: none, mtu: 1500, keepalive: 30"), old))
    assert (terms, mtu, group.hold) == (NOTHING, 1500, 90)
    assert session(build(intent(name="other"), old, excused=lambda message: True))[1:] == (NOTHING, 1500)


def test_an_old_peer_that_may_send_more_than_the_default_must_name_its_limit(old):
    wide = "0.0.0.0/0 le 24"
    assert refusal(build, intent("export: none", wide), old).code == "limit-needed"
    assert session(build(intent("export: none, max_prefixes: 900000", wide), old))[0].max_prefixes == 900_000
    assert session(build(intent("export: none", "192.0.0.0/16 le 24"), old))[0].max_prefixes == 12_000


LINES = {
    "frr": "neighbor external.isp maximum-prefix 777 90 restart 5",
    "sonic": "neighbor external.isp maximum-prefix 777 90 restart 5",
    "eos": "neighbor external.isp-v4 maximum-accepted-routes 777",
    "nxos": "maximum-prefix 777 90 restart 5",
    "junos": "accepted-prefix-limit { maximum 777; teardown 90 idle-timeout 5; }",
    "cumulus": "maximum: 777 warning-threshold: 90 reestablish-wait: 5",
    "fboss": '"post_filter": { "max_routes": 777 }',
}


@pytest.mark.parametrize("name", LINES)
def test_every_platform_renders_the_limit_and_adding_it_resets_no_session(name):
    limited = build(intent("max_prefixes: 777"), platform=name).gscs["spine1"]
    groups = tuple(replace(group, max_prefixes=0) for group in limited.bgp.groups)
    before = replace(limited, bgp=replace(limited.bgp, groups=groups))
    configs = render_all({"before": before, "after": limited})
    assert LINES[name] in " ".join("".join(configs["after"].values()).split())
    impact = registry.platform(name).diff(configs["before"], configs["after"]).impact
    # FBOSS reads its BGP config only when it starts.
    assert impact == (Impact.SESSION_RESET if name == "fboss" else Impact.HITLESS)


def test_a_platform_that_does_not_list_the_limit_cannot_lose_it():
    border = build(intent()).gscs["spine1"]
    supported = features.FEATURES.keys() - {"max-prefixes"}
    assert features.lacking(features.strip(border, supported)[0], supported) == ["max-prefixes"]
