"""Today's compiler and renderers against the real service, which NETWRIGHT_BATFISH names."""

import os

import pytest

from netwright_compiler import designs
from netwright_compiler.gsc import family_of
from netwright_compiler.pipeline import compile_network
from netwright_twin.backends.batfish import service
from netwright_twin.backends.batfish.engine import Batfish
from netwright_twin.verify import verify
from tests.twin.batfish.cases import BORDER, PLATFORMS, SMALL, compiled

needs_batfish = pytest.mark.skipif(
    not os.environ.get(service.VARIABLE), reason=f"{service.VARIABLE} is not set"
)


def test_every_shipped_design_that_routes_by_bgp_is_covered():
    assert set(SMALL) == set(designs.names()) - {"dsf", "site"}


@needs_batfish
@pytest.mark.parametrize("platform", ["eos", "junos", "nxos", "sonic"])
def test_batfish_reads_the_whole_site(platform):
    size = {"pods": 1, "nodes": 2, "rails": 2, "spines": 2, "stores": 1, "platform": platform}
    network = compile_network(designs.inputs("site", size))
    report = verify(network.model, network.gscs, engine="batfish")
    assert [str(example) for check in report.failed for example in check.counterexamples] == []
    assert {report.check(name).result for name in ("parse", "references")} == {"pass"}


@needs_batfish
@pytest.mark.parametrize("platform", PLATFORMS)
@pytest.mark.parametrize("design", SMALL)
def test_a_shipped_design_passes_with_the_built_in_engines_routes(design, platform, monkeypatch):
    monkeypatch.setattr(Batfish, "scenarios", 1)
    network = compiled(design, platform)
    report = verify(network.model, network.gscs, engine="batfish")
    assert [str(example) for check in report.failed for example in check.counterexamples] == []
    for name in ("parse", "references", "packets", "packet-loops", "sessions", "reachability", "agreement"):
        assert report.check(name).result == "pass", report.check(name)


@needs_batfish
@pytest.mark.parametrize("platform", PLATFORMS)
def test_a_border_and_a_rack_vlan_pass(platform, monkeypatch):
    monkeypatch.setattr(Batfish, "scenarios", 1)
    network = compiled("leaf-spine", platform, BORDER)
    report = verify(network.model, network.gscs, engine="batfish")
    assert [str(example) for check in report.failed for example in check.counterexamples] == []
    assert (report.check("parse").result, report.check("agreement").result) == ("pass", "pass")


@needs_batfish
@pytest.mark.parametrize("platform", PLATFORMS)
def test_static_routes_agree(platform, monkeypatch):
    rack = "overrides: {leaf1: {vlan: 10, services: [10.128.0.0/24]}}\n"
    gscs = compiled("leaf-spine", platform, rack, spines=2).gscs
    spines = ", ".join(each.address for each in gscs["leaf1"].bgp.neighbors if family_of(each.address) == 4)
    routes = f"""static_routes:
  - {{switches: leaf1, prefix: {gscs["leaf2"].services[0]}, next_hop: [{spines}]}}
  - {{switches: leaf1, prefix: 198.51.100.0/25, next_hop: 10.128.0.19, announce: true}}
  - {{switches: leaf1, prefix: 203.0.113.0/24, discard: true}}
"""
    network = compiled("leaf-spine", platform, rack + routes, spines=2)
    seen, observe = [], Batfish.observe
    monkeypatch.setattr(Batfish, "observe", lambda *args: seen.append(observe(*args)) or seen[-1])
    report = verify(network.model, network.gscs, engine="batfish")
    # The route through the spines is blind to the failure of a link beyond them.
    assert [check.name for check in report.failed] == ["survives-one-link"]
    assert (report.check("parse").result, report.check("agreement").result) == ("pass", "pass")
    assert sorted(map(len, seen[0].static["leaf1"].values())) == [0, 1, 2]


@needs_batfish
def test_a_platform_that_batfish_cannot_read_is_not_called_parsed():
    network = compiled("leaf-spine", "frr", "overrides: {spine1: {platform: fboss}}\n", hosts=0)
    report = verify(network.model, network.gscs, engine="batfish")
    assert (report.check("parse").result, report.check("agreement").result) == ("not-run", "pass")
    assert any("FRR stands in for 1" in note for note in report.notes)
