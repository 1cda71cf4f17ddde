"""Tenants, ACLs and borders against the real service, which NETWRIGHT_BATFISH names."""

import pytest
from msgspec.structs import replace

from netwright_compiler.gsc.packets import ICMP, TCP, UDP, RuleIndex
from netwright_twin.backends.batfish import dialects, service
from netwright_twin.backends.batfish.engine import Batfish
from netwright_twin.backends.batfish.snapshot import Snapshot
from netwright_twin.engine import Network
from netwright_twin.engine.acls import Packet, permits
from netwright_twin.overlay import Overlay
from netwright_twin.verify import verify
from netwright_vendors.api import registry
from netwright_vendors.api.port_names import port_names
from netwright_vendors.api.profile import Topic
from netwright_vendors.api.rendering import render_all
from tests.compiler.intents import design
from tests.compiler.tenancy import ACLS, bordered, cloud
from tests.twin.batfish.cases import PLATFORMS
from tests.twin.batfish.test_live import needs_batfish

ROUTED = """
tenants:
  red: {subnets: {gpu: {prefixes: 172.16.3.0/24, routed: true, hosts: "gpu:eth1"}}}
  blue: {subnets: {gpu: {prefixes: 172.16.3.0/24, routed: true, hosts: "leaf[1,3]/gpu1:eth2"}}}
"""
FILTERED = """
external:
  isp: {switch: spine1, asn: 64500, bfd: true, acl_in: from-outside, acl_out: no-telnet}
"""


def loaded(connected, gscs):
    return connected.load(Snapshot(gscs, render_all(gscs)).files())


def without_large_communities(gsc):
    def small(term):
        added = tuple(each for each in term.add_communities if each.count(":") == 1)
        return replace(term, add_communities=added)

    lists = (
        replace(each, communities=("64502:1",)) if each.name == "unwanted" else each
        for each in gsc.community_lists
    )
    policies = tuple(replace(each, terms=tuple(map(small, each.terms))) for each in gsc.policies)
    return replace(gsc, policies=policies, community_lists=tuple(lists))


@needs_batfish
@pytest.mark.parametrize("platform", PLATFORMS)
def test_tenants_acls_and_borders_parse_and_only_the_underlay_is_called_passed(platform, monkeypatch):
    monkeypatch.setattr(Batfish, "scenarios", 0)
    # SONiC takes no ACL on a stretched subnet, and Batfish is not sent its others.
    compiled = bordered(platform=platform, acls=platform != "sonic")
    gscs = compiled.gscs
    if "large-communities" not in registry.platform(platform).capabilities.features:
        gscs = {name: without_large_communities(gsc) for name, gsc in gscs.items()}
    render_all(gscs)
    report = verify(compiled.model, gscs, engine="batfish")
    assert [str(example) for check in report.failed for example in check.counterexamples] == []
    for name in ("parse", "references", "packets", "sessions", "agreement"):
        assert report.check(name).result == "pass", report.check(name)
    assert {report.check(f"tenant-{each}").result for each in ("reachability", "isolation")} == {"not-run"}
    assert Topic.TENANTS in report.not_modelled


def examples(acl):
    """A packet that each IPv4 rule decides, and its neighbors just outside the rule."""
    index = RuleIndex(acl.rules)
    for position in (position for position, rule in enumerate(acl.rules) if rule.family == 4):
        packet = index.unmatched(index.boxes[position], (1 << position) - 1)
        # Where the rule allows any value the packet has 0, which Batfish takes for no real packet.
        usual = Packet("192.0.2.7", "192.0.2.8", UDP, 40_000, 40_001)
        packet = Packet(
            *(other if own in (0, "0.0.0.0") else own for own, other in zip(packet, usual, strict=True))
        )
        yield from (packet, packet._replace(source="192.0.2.9"))
        if packet.protocol != ICMP:
            yield packet._replace(destination_port=packet.destination_port + 1, established=False)


def headers(packet):
    found = {"srcIps": packet.source, "dstIps": packet.destination, "ipProtocols": str(packet.protocol)}
    if packet.protocol in (TCP, UDP):
        found |= {"srcPorts": str(packet.source_port), "dstPorts": str(packet.destination_port)}
    if packet.protocol == TCP:
        found["tcpFlags"] = [{"tcpFlags": {"ack": packet.established}, "useAck": True, "useRst": True}]
    return found


@needs_batfish
@pytest.mark.parametrize("platform", ["eos", "junos", "nxos"])
def test_batfish_decides_packets_on_a_border_as_the_built_in_engine_does(platform):
    gsc = design("leaf-spine", ACLS + FILTERED, platform=platform, leaves=1).gscs["spine1"]
    port = next(port for port in gsc.ports if port.kind == "external")
    native = port_names(gsc)[port.name] + ".0" * (platform == "junos")
    with service.connect() as connected:
        snapshot = loaded(connected, {gsc.name: gsc})
        for direction, name in (("in", port.acl_in), ("out", port.acl_out)):
            acl = next(each for each in gsc.acls if each.name == name)
            ours, theirs = {packet: permits(acl, packet) for packet in examples(acl)}, {}
            for packet in ours:
                asked = {"filters": f'@{direction}("{native}")', "startLocation": f'spine1["{native}"]'}
                (row,) = connected.ask("testFilters", snapshot, headers=headers(packet), **asked)
                theirs[packet] = row["Action"] == "PERMIT"
            assert theirs == ours
            assert {*ours.values()} == {True, False}


@needs_batfish
@pytest.mark.parametrize("platform", ["eos", "nxos"])
def test_batfish_has_the_same_routes_of_type_5(platform):
    """It reads neither FRR's route targets nor Junos's `ip-prefix-routes`."""
    # Nor does it know NX-OS's VNIs without a VLAN, which a pair has unless its release is older.
    older = 'overrides: {leaf: {release: "10.4"}}\n' if platform == "nxos" else ""
    compiled = cloud(ROUTED + older, platform=platform, bonded=False)
    overlay = Overlay(Network(compiled.gscs), compiled.model)
    ours = {
        (name, vrf.name, route.prefix, hop.endpoint, hop.vni)
        for name, gsc in compiled.gscs.items()
        for vrf in gsc.vrfs
        for route in overlay.table(name, vrf.name)
        for hop in route.tunnels
    }
    with service.connect() as connected:
        rows = connected.ask("routes", loaded(connected, compiled.gscs))
    theirs = {
        (row["Node"]["name"], row["VRF"], row["Network"], hop["vtep"], hop["vni"])
        for row in rows
        if (hop := row["Next_Hop"])["type"] == "vtep"
    }
    assert len(ours) == 14
    assert theirs == ours


def test_a_policy_between_switches_that_matches_large_communities_is_not_called_modelled():
    policy = "community_lists: {big: ['1:2:3']}\npolicies: {big: [{communities: big}]}\n"
    inward = design("leaf-spine", policy + "peerings: [{between: [leaf, spine], import: {spine: big}}]")
    outward = design("leaf-spine", policy + "external: {isp: {switch: spine1, asn: 64500, export: big}}")
    assert "large communities" in "".join(dialects.unmodelled(inward.gscs["spine1"]))
    assert not dialects.unmodelled(outward.gscs["spine1"])
