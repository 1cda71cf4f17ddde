"""A pin is used or refused, and never dropped."""

import pytest

from netwright_compiler.handover.sheets import Sheets
from tests.compiler.intents import build, design, refusal

INTENT = """
schema: 1
network: t
defaults: {hardware: sw-32x100g}
roles: {leaf: {tier: 0}, spine: {tier: 1}}
blocks:
  site:
    switches: {leaf: 1, spine: 1}
    hosts: {srv: 2}
    connect: [{bipartite: [leaf, spine]}]
    attach: [{hosts: srv, to: leaf}]
    virtual_ips: {dns: leaf}
build: site
addresses: {loopbacks: [10.0.0.0/24], links: [10.64.0.0/24], services: [10.128.0.0/16]}
external: {isp: {switch: spine1, asn: 64500, peer_port: 9, peer_addresses: [198.51.100.1/30]}}
"""
HOST_PIN = "links: [{between: [leaf1, srv1], b_addresses: [10.128.0.101/31]}]"


def cable(compiled, peer="srv1"):
    (found,) = (each for each in compiled.model.attachments if each.peer == peer)
    return found.addresses + found.peer_addresses


def test_a_hosts_pin_gives_both_ends_and_holds_in_later_changes():
    first = build(INTENT + HOST_PIN)
    assert cable(first) == cable(build(INTENT + HOST_PIN, first)) == ("10.128.0.100/31", "10.128.0.101/31")
    assert cable(build(INTENT + HOST_PIN.replace("101", "103"), first))[1] == "10.128.0.103/31"


def test_a_hosts_pin_renumbers_it_only_together_with_the_switchs():
    before = build(INTENT)
    assert "`a_addresses: [10.128.0.100/31]`" in refusal(build, INTENT + HOST_PIN, before).help
    assert cable(build(INTENT + HOST_PIN, before, excused=lambda fault: True)) == cable(before)
    both = HOST_PIN.replace("b_addresses", "a_addresses: [10.128.0.100/31], b_addresses")
    assert cable(build(INTENT + both, before))[1] == "10.128.0.101/31"


def test_a_pin_takes_another_hosts_addresses_only_with_displace():
    before = build(INTENT)
    pin = f"links: [{{between: [leaf1, srv1], a_addresses: [{cable(before, 'srv2')[0]}]}}]\n"
    assert refusal(build, INTENT + pin, before).code == "duplicate-address"
    assert cable(build(INTENT + pin + "displace: true", before)) == cable(before, "srv2")


def test_a_cabling_sheet_can_be_given_back():
    first = build(INTENT)
    sheet = Sheets(first.model).cabling_csv()
    for before in (None, first):
        assert build(INTENT + "pins: [c.csv]", before, {"c.csv": sheet}).gscs == first.gscs


@pytest.mark.parametrize(
    ("extra", "table", "said"),
    [
        (HOST_PIN.replace("10.128.0", "10.200.0"), "", "is not a /31"),
        (HOST_PIN.replace("b_addr", "a_addresses: [10.128.0.50/31], b_addr"), "", "contradicts"),
        (
            "links: [{between: [leaf1, srv1], a_addresses: [10.128.0.50/31, 10.128.0.52/31]}]",
            "",
            "contradicts",
        ),
        ("links: [{between: [leaf1, srv1], ports: [7, 2]}]", "", "leads to eth1 of srv1, not 2"),
        ("links: [{between: [spine1, isp], b_port: 8}]", "", "leads to 9 of isp, not 8"),
        ("links: [{between: [spine1, isp], b_addresses: [198.51.100.5/30]}]", "", "two values"),
        ("virtual_ips: {dns: spine}", "", "at the top level too"),
        ("routing: {protocol: openr}\noverrides: {leaf1: {asn: 65001}}", "", "runs no BGP"),
        ("", "switch,platform\nleaf1,eos\nleaf1,junos", "two values"),
        ("", "switch,serial\nleaf1,JPE1\nspine1,jpe1", "both have the serial"),
        ("", "switch,state\nleaf1,drained", "`state` is not a column"),
        ("", "leaf1,JPE1\nswitch,serial\nspine1,JPE2", "above the column names"),
        ("", "notes,switch,serial\n#12 in the log,leaf1,JPE1", "starts with #"),
        ("", "a_switch,a_interface,b_switch\nleaf1,swp7,spine1", "no `a_port`"),
    ],
)
def test_a_pin_that_cannot_be_used_is_refused(extra, table, said):
    assert said in refusal(build, INTENT + (extra or "pins: [p.csv]"), files={"p.csv": table}).render()


def test_two_spellings_of_one_switch_cannot_pin_two_numbers():
    pins = "overrides: {pod1/rack1: {asn: 65001}, pod1-rack1: {asn: 65002}}"
    assert "pinned to two values" in refusal(design, "fabric", pins).message


def test_a_fabric_node_has_no_loopback_to_pin():
    (name, *_) = (each.path for each in design("dsf").model.switches if not each.loopbacks)
    pin = f"overrides: {{{name}: {{loopbacks: ['2001:db8::99']}}}}"
    assert "has no loopback" in refusal(design, "dsf", pin).message
