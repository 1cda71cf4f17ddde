"""The networks that Batfish is asked about. Each case gives GSCs, and those from before the change."""

from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from netwright_compiler import designs
from netwright_compiler.gsc import Snippet
from netwright_compiler.pipeline import compile_network
from netwright_twin.backends.batfish.engine import Batfish
from netwright_twin.checks.observer import Findings, Unavailable
from netwright_twin.engine import Failures, Network
from netwright_twin.inputs.gsc_files import model_of
from netwright_twin.inputs.subject import Subject
from netwright_vendors.api import features, registry
from tests.vendors import samples

PLATFORMS = ("frr", "sonic", "eos", "junos", "nxos")
SMALL = {
    "leaf-spine": {"leaves": 2, "hosts": 1},
    "evpn": {},
    "fabric": {"spines": 1, "hosts": 1},
    "fabric-aggregator": {},
    "ai-zone": {"racks": 1},
    "rail": {"nodes": 4, "rails": 2},
    "rail-core": {"units": 2, "nodes": 4, "rails": 2, "cores": 2},
    "rail-planes": {"units": 2, "nodes": 2, "rails": 2, "spines": 2},
    "supercluster": {"buildings": 1, "zones": 1, "racks": 1, "planes": 2},
}


def compiled(design, platform, extra="", **params):
    return compile_network(
        designs.inputs(design, {**SMALL[design], "platform": platform, **params}, extra=extra)
    )


def shipped(design, platform, extra="", **params):
    return compiled(design, platform, extra, **params).gscs, {}


def every_feature(platform):
    gscs = [samples.switch(platform, n) for n in (1, 2)]
    if platform == "sonic":
        gscs = [
            replace(g, management=replace(g.management, vrf="mgmt", aaa=g.management.aaa[:1])) for g in gscs
        ]
    return {g.name: features.strip(g, registry.platform(platform).capabilities.features)[0] for g in gscs}, {}


def with_snippets(platform, **texts):
    """A snippet may name its switch's `{asn}`, and the `{port}` and the `{peer}` of its first session."""
    before = compiled("leaf-spine", platform, spines=1).gscs
    gscs = dict(before)
    for name, text in texts.items():
        gsc = before[name]
        session = next(each for each in gsc.bgp.neighbors if "." in each.address)
        port = next(each for each in gsc.ports if each.name == session.port)
        native = registry.platform(platform).port_name(gsc.hardware, port)
        filled = text.format(asn=gsc.bgp.asn, port=native, peer=session.address)
        gscs[name] = replace(gsc, snippets=(Snippet("ours", filled),))
    return gscs, before


_FILTER = """ip access-list quiet
   10 deny icmp any any
   20 permit ip any any
interface {port}
   ip access-group quiet out
"""
_DETOUR = "ip route 203.0.113.0/24 {peer}\n"
_MIXED = "overrides: {leaf1: {platform: junos}, leaf2: {platform: nxos}, spine1: {platform: sonic}}\n"
BORDER = """
overrides: {leaf: {vlan: 10, dhcp_relays: [198.18.0.9, "2001:db8:ff::9"]}}
management: {ntp: [198.18.0.1]}
external:
  isp: {switch: spine1, asn: 64500, addresses: [198.51.100.2/30], accept: [0.0.0.0/0], export: to-external}
"""

SOUND = {
    **{f"border-{platform}": partial(shipped, "leaf-spine", platform, BORDER) for platform in PLATFORMS},
    **{f"fabric-{platform}": partial(shipped, "fabric", platform) for platform in PLATFORMS},
    "fabric-aggregator-frr": partial(shipped, "fabric-aggregator", "frr"),
    "ai-zone-junos": partial(shipped, "ai-zone", "junos"),
    "rail-nxos": partial(shipped, "rail", "nxos"),
    "rail-core-sonic": partial(shipped, "rail-core", "sonic"),
    "supercluster-eos": partial(shipped, "supercluster", "eos"),
    "mixed": partial(shipped, "leaf-spine", "eos", _MIXED),
    "unnumbered": partial(shipped, "leaf-spine", "frr", "routing: {unnumbered: true}\n"),
    "confederations": partial(shipped, "fabric", "frr", confederations=True),
    "drained": partial(shipped, "leaf-spine", "eos", "overrides: {spine1: {state: drained}}\n"),
}
CASES = {
    **SOUND,
    **{f"every-feature-{platform}": partial(every_feature, platform) for platform in PLATFORMS},
    "unread-line": partial(with_snippets, "frr", leaf1="router bgp {asn}\n neighbor {peer} shutdown\n"),
    "undefined-name": partial(with_snippets, "eos", leaf1="interface {port}\n   ip access-group absent in\n"),
    "packet-filter": partial(with_snippets, "eos", spine1=_FILTER),
    "static-loop": partial(with_snippets, "eos", leaf1=_DETOUR, spine1=_DETOUR),
}


class Outcome(NamedTuple):
    states: list  # pairs of the built-in engine's network and what Batfish saw of it
    findings: Findings
    refusal: str = ""

    def check(self, name):
        return next(check for check in self.findings.checks if check.name == name)


def exercise(service):
    """Asks about the network as it is, with a link down, and with a switch down."""
    gscs, before = service.recording.gscs, service.recording.before
    subject = Subject(model_of(gscs), gscs, (model_of(before), before) if before else None)
    batfish, intact = Batfish(subject, service, service.render), Network(gscs)
    first = gscs[min(gscs)]
    port = next(port for port in first.ports if port.kind == "network")
    failures = [Failures(links=frozenset({(first.name, port.name)})), Failures(frozenset({port.peer}))]
    networks = [intact, *(intact.changed(failures=each) for each in failures if not before)]
    try:
        return Outcome([(network, batfish.observe(network)) for network in networks], batfish.findings())
    except Unavailable as error:
        return Outcome([], batfish.findings(), error.message)
