"""Switches that between them use everything that Cumulus Linux renders."""

import functools

from msgspec.structs import replace

from netwright_compiler import gsc as g
from netwright_compiler.drain import drain_switch
from netwright_vendors.api import registry
from netwright_vendors.platforms.cumulus import notation
from tests.vendors import samples, tenant_samples
from tests.vendors.frr.samples import with_bgp, with_port

PLATFORM = registry.platform("cumulus")
SPECTRUM_4 = g.Hardware("sn5600", cages=64, cage_speed=800, lanes=8, chip="spectrum-4")
RELAYED = tenant_samples.RELAYED.replace(', "fd00:20::9"', "")


def switch():
    return samples.switch("cumulus")


def leaf():
    return tenant_samples.leaf("cumulus")


def with_roce(gsc, **fields):
    return replace(gsc, roce=replace(gsc.roce, **fields))


def gpu_leaf(**roce):
    """Cage 1 is two 400G links to spines, cage 3 leads to eight hosts, and cage 5 to storage."""
    ports = (
        g.Port("1/1", 1, 400, 1, 2, unnumbered=True, lossless=True, cable_m=30),
        g.Port("1/2", 1, 400, 2, 2, unnumbered=True, lossless=True, cable_m=300),
        g.Port("3/1", 3, 100, 1, 8, "host", addresses=("10.1.0.0/31",), lossless=True, cable_m=2),
        g.Port("5", 5, 800, kind="host", addresses=("10.1.0.2/31",)),
    )
    return g.Gsc("sw1", "leaf", "cumulus", SPECTRUM_4, ports=ports, roce=g.Roce("lossless", **roce))


def _routed():
    gsc = samples.confederate(switch())
    large = g.Term(
        "large", "permit", communities="LARGE", add_communities=("1:2:3",), remove_communities=("4:5:6",)
    )
    groups = tuple(replace(each, max_prefixes=1000) for each in gsc.bgp.groups)
    return replace(
        with_bgp(with_port(gsc, "1", acl_out="out"), groups=groups, dotted=False),
        community_lists=(*gsc.community_lists, g.CommunityList("LARGE", ("4:5:6",))),
        policies=(*gsc.policies, g.Policy("tags.large", (large,))),
        static_routes=(g.StaticRoute("198.51.100.0/24", ("10.64.0.1",)),),
        acls=(g.Acl("out", (g.AclRule("gre", "deny", 4, 47), g.AclRule("rest", "permit", 4))),),
        management=replace(gsc.management, addresses=("192.0.2.1/24", "2001:db8:ffff::1/64"), lldp=False),
        snippets=(g.Snippet("zone", "system: {message: {pre-login: Hello}}"),),
        unmanaged=("interface swp9 description",),
    )


@functools.cache
def everything():
    tuned = {"priority": 4, "cnp_dscp": 46, "cnp_priority": 7, "watchdog": g.Watchdog(detection_ms=400)}
    return {
        "routed": _routed(),
        "border": tenant_samples.filtered(tenant_samples.border(leaf())),
        "bgp hosts": tenant_samples.leaf("cumulus", RELAYED, bonded=False),
        "drained": drain_switch(leaf(), "drained"),
        "spine": tenant_samples.compiled("cumulus").gscs["spine1"],
        "gpu leaf": gpu_leaf(load_balancing="dynamic", headroom_by_cable=True, **tuned),
    }


def tree(gsc):
    return notation.read(PLATFORM.render(gsc)[notation.FILE]).tree


def config_of(content, release="5.15.0"):
    return {notation.FILE: notation.write(notation.Document(content, release))}
