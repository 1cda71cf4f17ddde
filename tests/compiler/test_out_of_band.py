"""Management ports that are cabled to out-of-band switches."""

from ipaddress import ip_address, ip_interface

import pytest

from netwright_compiler.cabling import work_order
from netwright_compiler.gsc import managed_switch
from tests.compiler.intents import build, failed_checks
from tests.compiler.sites import MANAGED, SITE, edited, fault


def cables(compiled):
    return {each.peer: each for each in compiled.model.attachments if each.kind == "management"}


def switches(compiled):
    return {name: each.switch for name, each in cables(compiled).items()}


def test_each_switch_is_cabled_to_the_nearest():
    compiled = build(MANAGED)
    found = switches(compiled)
    assert found.keys() == {name for name, gsc in compiled.gscs.items() if gsc.role != "oob"}
    assert (found["pod2-rack1-lf2"], found["pod2-blf1"]) == ("pod2-rack1-oob1", "pod2-rack2-oob1")
    assert found["sp1"] == "pod1-rack1-oob1"
    own, far = cables(compiled)["pod2-rack1-lf2"], cables(compiled)["sp1"]
    assert (own.speed, own.peer_port, own.cable.medium, own.cable.length) == (1, "mgmt", "1g-t", 2)
    assert (far.cable.medium, far.cable.length) == ("1g-t", 7)
    assert next(each.hosts for each in compiled.model.switches if each.name == "pod1-rack1-oob1") == 2
    assert not failed_checks(compiled)


def test_without_racks_the_blocks_say_which_is_nearest():
    found = switches(build(edited("    place: rack\n", "", ", per_rack: 2", "", text=MANAGED)))
    assert (found["pod2-rack2-lf1"], found["pod2-blf1"]) == ("pod2-rack2-oob1", "pod2-rack1-oob1")


def test_addresses_and_gateways_are_those_of_its_vlan():
    text = edited("10.0.0.0/22]", '10.0.0.0/22, "fd00::/64"]', "/16]", '/16, "fd01::/64"]', text=MANAGED)
    compiled = build(edited("/12]", '/12, "fd02::/48"], management: [192.0.2.0/24]', text=text))
    for name, cable in cables(compiled).items():
        oob, management = compiled.gscs[cable.switch], compiled.gscs[name].management
        [port] = [port for port in oob.ports if managed_switch(port) == name]
        assert (port.name, port.vlan, port.kind) == (cable.port, 10, "host")
        gateways = [ip_interface(each) for each in oob.vlans[0].gateways]
        assert [ip_interface(each).network for each in management.addresses] == [g.network for g in gateways]
        assert list(map(ip_address, management.gateways)) == [each.ip for each in gateways]
        assert len(gateways) == 2 and oob.management.addresses[0].startswith("192.0.2.")


def test_cables_and_addresses_stay_as_the_site_grows_and_is_renamed():
    before = build(MANAGED)
    after = build(edited("racks: 2", "racks: 3", "spines: 2", "spines: 3", text=MANAGED), before)
    assert cables(before).items() <= cables(after).items()
    assert all(after.gscs[name].management == gsc.management for name, gsc in before.gscs.items())
    added = {item.after.b for item in work_order(before.model, after.model) if item.after.b_port == "mgmt"}
    assert added == cables(after).keys() - cables(before).keys() and "sp3" in added
    renamed = build(edited("pods: 2", "pods: [2, 3]", text=MANAGED) + "renames: {pod1: pod3}", before)
    assert renamed.gscs["pod3-blf1"].management == before.gscs["pod1-blf1"].management
    assert renamed.gscs["sp1"].management == before.gscs["sp1"].management
    assert work_order(before.model, renamed.model) == []
    assert work_order(before.model, build(MANAGED + "overrides: {sp1: {name: core}}", before).model) == []


def test_an_out_of_band_switch_keeps_its_own_address_from_the_pool():
    text = edited("/12]", "/12], management: [192.0.2.0/24]", text=MANAGED)
    first = build(text)
    assert build(text, first).gscs == first.gscs


def test_a_full_switch_passes_the_rest_on_and_the_last_is_refused():
    found = switches(build(edited("copper: {cages: 16", "copper: {cages: 9", text=MANAGED)))
    assert found["pod1-rack1-lf2"] == "pod1-rack1-oob1"
    assert len({found[name] for name in ("sp1", "sp2", "oobsp1", "oobsp2", "storage1-stl1")}) > 1
    code, line, words = fault(edited("copper: {cages: 16", "copper: {cages: 8", text=MANAGED))
    assert code == "port-capacity" and "out_of_band: oob" in line and "has a port left" in words


def test_the_state_of_either_switch_is_that_of_the_cable():
    before = build(MANAGED)
    after = build(
        MANAGED + "overrides: {sp1: {state: planned}, pod2/rack1/oob1: {state: decommissioned}}", before
    )
    assert cables(after)["sp1"].state == "planned"
    assert "sp1" not in map(managed_switch, after.gscs["pod1-rack1-oob1"].ports)
    assert switches(after)["pod2-rack1-lf1"] == "pod2-rack2-oob1"


def test_pins_choose_the_switch_the_port_and_the_address():
    extra = """
links:
  - {between: [pod2/rack2/oob1, sp1], peer_port: mgmt, a_port: 12, length: 40m}
  - {between: [oob, sp2], peer_port: mgmt, remove: true}
  - {between: [pod1/rack1/oob1, oobsp1], length: 33m}
overrides:
  pod2/rack2/oob1: {services: [10.99.0.0/26]}
  sp1: {management: {addresses: [10.99.0.50], gateways: [10.99.0.1], ntp: [10.99.0.2]}}
  storage1: {out_of_band: none}
"""
    compiled = build(MANAGED + extra)
    cable = cables(compiled)["sp1"]
    assert (cable.switch, cable.port, cable.cable.length) == ("pod2-rack2-oob1", "12", 40)
    assert compiled.gscs["sp1"].management.addresses == ("10.99.0.50/26",)
    assert compiled.gscs["pod2-blf1"].management.addresses == ("10.99.0.3/26",)
    assert cables(compiled).keys().isdisjoint(["sp2", "storage1-stl1"])
    assert cables(compiled)["oobsp1"].cable.length != 33


@pytest.mark.parametrize(
    ("extra", "code", "words"),
    [
        ("overrides: {sp1: {management: {addresses: [192.0.2.9/24]}}}", "bad-pin", "whose VLAN is 10.32."),
        ("overrides: {sp1: {out_of_band: lf}}", "missing-key", "has no VLAN"),
        ("overrides: {sp1: {out_of_band: obb}}", "unknown-name", "`obb` selects no switch"),
        ("overrides: {sp1: {out_of_band: {to: oob, medium: 1g-sx}}}", "cable-medium", "ends in an RJ45 port"),
        ("overrides: {sp1: {out_of_band: {to: oob, length: 120m}}}", "cable-reach", "1g-t reaches 100 m"),
        ("links: [{between: [sp2, sp1], peer_port: mgmt}]", "unknown-link", "no management cable"),
    ],
)
def test_bad_input_is_refused_at_its_line(extra, code, words):
    found = fault(MANAGED + extra)
    assert found[:2] == (code, extra) and words in found[2]


def test_a_switch_that_has_routes_to_its_management_subnet_needs_a_vrf():
    text = edited("platform: eos}", "platform: eos, out_of_band: oob}", text=SITE)
    code, _, words = fault(text)
    assert code == "duplicate-address" and "links join oobsp1" in words
    assert "sp1" in cables(build(text + "overrides: {oobsp: {out_of_band: none}}"))
