"""What the checks make of ACLs, and of the options of a border."""

import pytest
from msgspec.structs import replace

from netwright_compiler.base.errors import BadInput
from netwright_twin.analysis import outside
from netwright_twin.engine import Network
from netwright_twin.verify import verify
from tests.compiler.intents import build
from tests.twin.sketch import with_bgp

INTENT = """
schema: 1
network: test
defaults: {hardware: sw-32x100g}
roles: {leaf: {tier: 0}, border: {tier: 1}}
blocks:
  site:
    switches: {leaf: 3, border: 2}
    hosts: {server: {per: leaf, count: 2}}
    connect: [{bipartite: [leaf, border]}]
    attach: [{hosts: server, to: leaf, speed: 25G, acl_in: hosts}]
build: site
addresses: {loopbacks: [10.0.0.0/24], links: [10.64.0.0/24], services: [10.128.0.0/16]}
acls:
  hosts:
    - {name: telnet, action: deny, protocol: tcp, ports: 23}
    - {name: ssh, action: deny, protocol: tcp, ports: 22}
    - {name: rest}
  not-from-leaf1: [{action: deny, sources: 10.128.0.0/24}, {}]
  only-leaf2: [{destinations: 10.128.1.0/24}]
"""
PEER = "external: {{isp: {{switch: border1, asn: 64500, {}}}}}\n"
CLOSED = "overrides: {leaf3: {vlan: 100, vlan_acl_out: not-from-leaf1}}\n"


def checked(text, edit=lambda gsc: gsc, before=None):
    compiled = build(INTENT + text)
    gscs = compiled.gscs | {"leaf1": edit(compiled.gscs["leaf1"])}
    return verify(
        compiled.model, gscs, sources=compiled.sources, before=before and (before.model, before.gscs)
    )


def reordered(*order):
    def edit(gsc):
        rules = sorted(gsc.acls[0].rules, key=lambda rule: [*order, rule.name].index(rule.name))
        return replace(gsc, acls=(replace(gsc.acls[0], rules=tuple(rules)),))

    return edit


def first_port(**changes):
    return lambda gsc: replace(gsc, ports=(replace(gsc.ports[0], **changes), *gsc.ports[1:]))


@pytest.mark.parametrize(
    ("edit", "summary"),
    [
        (
            reordered("telnet", "rest"),
            "port 22 into interface 1/1, by the rule rest of hosts; the intent's hosts",
        ),
        (first_port(acl_in=""), "into interface 1/1, which has no ACL"),
        (first_port(acl_out="hosts"), "the intent binds none there"),
        (first_port(acl_in="gone"), "has no ACL gone"),
    ],
)
def test_an_acl_that_decides_otherwise_than_the_intent_fails_with_a_packet(edit, summary):
    (failed,) = checked("", edit).failed
    assert failed.name == "acls"
    assert summary in failed.counterexamples[0].summary
    assert failed.counterexamples[0].intent.startswith("intent.yaml:")


def test_a_new_order_that_changes_nothing_passes():
    assert checked("", reordered("ssh", "telnet")).check("acls").result == "pass"


@pytest.mark.parametrize(
    ("required", "cut"),
    [("[leaf, leaf]", True), ("[leaf1, leaf3]", True), ("[leaf3, leaf1]", False), ("[leaf2, leaf]", False)],
)
def test_an_acl_that_lets_nothing_through_fails_only_what_is_declared_reachable(required, cut):
    report = checked(CLOSED + f"require: [{{reachable: {required}}}]\n")
    found = [each.summary for check in report.failed for each in check.counterexamples]
    assert found == ["no IPv4 packet from leaf1 gets to the hosts of leaf3"] * cut


def test_a_peer_that_is_sent_a_default_route_sends_to_all_that_its_acl_lets_in():
    cut = "links: [{between: [leaf3, border1], remove: true}]\n"
    assert checked(cut + PEER.format("default_originate: true")).check("external").result == "fail"
    report = checked(cut + PEER.format("default_originate: true, acl_in: only-leaf2"))
    assert report.check("external").result == "pass"
    assert any("told of 10.128.0.0/24" in note and "its ACL closes" in note for note in report.notes)


def test_a_drain_is_no_loss_of_the_default_route_and_removing_it_is():
    sending = PEER.format("default_originate: true")
    before = build(INTENT + sending)
    drained = checked(sending + "overrides: {border1: {state: drained}}\n", before=before)
    assert drained.check("before-and-after").result == "pass"
    (fault,) = checked(PEER.format("export: none"), before=before).check("before-and-after").counterexamples
    assert "no longer announces 0.0.0.0/0 to isp" in fault.summary


@pytest.mark.parametrize(
    ("options", "lacking"),
    [
        ("local_as: 64496", ["remove_private_as"]),
        ("remove_private_as: true", ["local_as"]),
        ("local_as: 64496, remove_private_as: true", []),
    ],
)
def test_a_private_number_that_a_peer_still_sees_is_noted(options, lacking):
    notes = checked(PEER.format(f"export: to-external, {options}")).notes
    assert [note.split("`")[1] for note in notes if "private" in note] == lacking


@pytest.mark.parametrize(("allowed", "taken"), [(0, False), (1, True)])
def test_a_path_with_the_local_as_is_a_loop(allowed, taken):
    policy = "as_path_lists: {ours: {origin: [64496]}}\npolicies: {ours: [{as_paths: ours}]}\n"
    peer = PEER.format(f"local_as: 64496, accept: 192.0.2.0/24, import: ours, allow_own_as: {allowed}")
    assert bool(outside.speakers(Network(build(INTENT + policy + peer).gscs))) == taken


def test_the_options_are_refused_between_switches():
    gscs = build(INTENT).gscs
    groups = tuple(replace(each, local_as=64496) for each in gscs["leaf1"].bgp.groups)
    with pytest.raises(BadInput, match="does not model a local AS"):
        Network(gscs | {"leaf1": with_bgp(gscs["leaf1"], groups=groups)})
