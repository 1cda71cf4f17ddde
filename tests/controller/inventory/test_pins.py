"""Pins for networks that the lab does not build: other platforms, silent LLDP and wrong cables."""

import pytest
from msgspec.structs import replace

from netwright_compiler import designs
from netwright_compiler.pipeline import compile_network
from netwright_controller.services.adoption import pins
from netwright_vendors.api import registry
from netwright_vendors.api.device import LldpNeighbor

AS_BUILT = """
overrides: {leaf1: {asn: 65011, loopbacks: [172.16.0.11], services: [172.20.1.0/24]}}
links: [{between: [leaf1, spine1], ports: [49, 7], a_addresses: [172.17.0.1/31]}]
"""


def network(platform, extra=""):
    params = {"leaves": 2, "spines": 1, "hosts": 1, "ipv6": False, "platform": platform}
    return compile_network(designs.inputs("leaf-spine", params, extra=extra))


def survey_of(gsc):
    platform = registry.platform(gsc.platform)
    return platform.survey(platform.render(gsc))


@pytest.mark.parametrize("platform", ["frr", "sonic", "eos", "junos", "nxos", "cumulus"])
def test_without_lldp_a_shared_subnet_shows_the_cable(platform):
    planned, built = network(platform), network(platform, AS_BUILT)
    seen = {name: pins.Discovered("SAME", survey_of(built.gscs[name]), {}) for name in ("leaf1", "spine1")}
    found = pins.derive(planned.model, planned.gscs, seen)
    numbers = {"asn": "65011", "loopbacks": "172.16.0.11", "services": "172.20.1.0/24"}
    assert found.switches[0] == {"switch": "leaf1", "serial": "", "management": "", **numbers}
    assert [list(row.values()) for row in found.cables] == [
        ["leaf1", "49", "172.17.0.1/31", "spine1", "7", "172.17.0.0/31", "1"]
    ]
    assert found.notes == ["leaf2: cables to spine1: 1 in the intent, 0 found"]


def test_cables_and_addresses_that_the_intent_lacks_are_named():
    planned = network("frr")
    survey = survey_of(planned.gscs["leaf1"])
    running = replace(survey, ports={"swp30": ("192.0.2.0/31",)})
    heard = {
        "swp9": LldpNeighbor("SPINE1.example.net", "swp4"),
        "swp10": LldpNeighbor("leaf2", "swp10"),
        "swp30": LldpNeighbor("firewall", "eth1"),
        "eth0": LldpNeighbor("console", "ge-0/0/1"),
    }
    found = pins.derive(planned.model, planned.gscs, {"leaf1": pins.Discovered("SN-1", running, heard)})
    assert found.switches[0]["serial"] == "SN-1"
    assert [(row["a_port"], row["b_switch"], row["b_port"]) for row in found.cables] == [("9", "spine1", "4")]
    assert found.notes == [
        "leaf1: swp10 leads to leaf2 swp10, and the intent has no such cable",
        "leaf1: swp30 leads to 'firewall', and the intent has no such cable",
    ]
    assert list(pins.differences("leaf1", running, survey)) == [
        "leaf1: swp30 has 192.0.2.0/31, which the intent does not keep"
    ]
