"""The line of the intent to which each kind of `Unrenderable` leads."""

import pytest

from netwright_compiler.gsc import Gsc, Hardware, Port
from netwright_vendors.api import registry
from netwright_vendors.api.platform import Unrenderable, require_range
from tests.vendors.test_platforms import marked, refusal

INTENT = """
routing: {keepalive: 10, hold: 30, bfd: {interval_ms: 200, multiplier: 4}}
external:
  isp: {switch: leaf1, asn: 64500, port: 20, description: Transit, bfd: {multiplier: 9}, accept: [0.0.0.0/0]}
roce_profiles: {a: {dscp: 24}}
overrides: {'*': {roce: a, vlan: 77}}
community_lists: {mine: ['1:2']}
policies: {mine: [{name: raise, communities: mine, med: 5}]}
peerings: [{between: [leaf, spine], import: {leaf: mine}}]
management:
  snmp: {community: ro, location: Row 4}
  users: {ops: {}}
"""


@pytest.mark.parametrize(
    ("feature", "item", "shown"),
    [
        ("bfd.interval_ms", "spine-peers", "interval_ms: <200>"),
        ("bfd.multiplier", "external.isp", "multiplier: <9>"),
        ("bfd.interval_ms", "external.isp", "bfd: <{multiplier: 9}>"),
        ("timers.hold", "spine-peers", "hold: <30>"),
        ("vlan", "", "vlan: <77>"),
        ("roce.dscp", "", "dscp: <24>"),
        ("roce.priority", "", "roce: <a>"),
        ("policy.med", "mine raise", "med: <5>"),
        ("policy.med", "mine-warm raise", "med: <5>"),
        ("community-list", "mine", "{<mine>: ['1:2']}"),
        ("port.description", "20", "description: <Transit>"),
        ("snmp.location", "", "location: <Row 4>"),
        ("users", "ops", "{<ops>: {}}"),
    ],
)
def test_a_refused_value_is_marked_in_the_intent(monkeypatch, feature, item, shown):
    def render(self, gsc):
        if gsc.name == "leaf1":
            raise Unrenderable("refused", feature=feature, item=item)
        return {}

    monkeypatch.setattr(type(registry.platform("nxos")), "render", render)
    [diagnostic] = refusal({}, INTENT, platform="nxos").diagnostics
    assert shown in marked(diagnostic)


@pytest.mark.parametrize("platform", ["frr", "sonic", "fboss", "eos", "junos", "nxos", "cumulus"])
def test_no_platform_takes_fire_code_at_100g(platform):
    port = Port("1", 1, 100, fec="fc")
    with pytest.raises(Unrenderable, match=r"Fire code|FEC fc") as refused:
        registry.platform(platform).render(
            Gsc("sw1", "leaf", platform, Hardware("h", 4, 100, 4), ports=(port,))
        )
    assert (refused.value.feature, refused.value.item) == ("port.speed", "1")


def test_a_range_takes_both_its_ends_and_nothing_beyond():
    for value in (3, 50):
        require_range("p", "a count", value, 3, 50, feature="bfd")
    for value in (2, 51):
        with pytest.raises(Unrenderable, match=f"p takes a count from 3 to 50, not {value}"):
            require_range("p", "a count", value, 3, 50, feature="bfd")
