"""What other parts ask of a config: its numbers, the way in to the switch, and its shut ports."""

import re
from collections.abc import Collection, Iterator, Sequence

from netwright_compiler.gsc import family_of
from netwright_vendors.api.survey import Naming, Survey, gather
from netwright_vendors.platforms.cumulus.render.control_plane import ACL, ALLOWED
from netwright_vendors.platforms.cumulus.tree import Tree, at, sections

PORT = re.compile(r"swp\d+(s\d+)?")
_NAMING = Naming("lo", r"eth\d+", r"vlan\d+")
_FAMILIES = ("ip", "ipv4", "ipv6")  # before 5.15, the first holds both


def _held(interface: Tree, key: str) -> list[str]:
    return [each for family in _FAMILIES for each in at(interface, family, key)]


def vrf_of(interface: Tree) -> str:
    return str(interface.get("vrf") or at(interface, "ip").get("vrf") or "default")


def _interfaces(tree: Tree) -> Iterator[tuple[str, Tree]]:
    return ((name, at(tree, "interface", name)) for name in at(tree, "interface"))


def survey(tree: Tree) -> Survey:
    asns = (at(tree, *path, "router", "bgp").get("autonomous-system") for path in (("vrf", "default"), ()))
    addresses = [
        (name, address)
        for name, interface in _interfaces(tree)
        if vrf_of(interface) in ("default", "mgmt")
        for address in _held(interface, "address")
    ]
    routes = at(tree, "vrf", "default", "router", "static")
    discards = [prefix for prefix in routes if "blackhole" in at(routes, prefix, "via")]
    return gather(next((str(asn) for asn in asns if str(asn).isdecimal()), ""), addresses, discards, _NAMING)


def access(tree: Tree, address: str) -> dict[str, set[str]]:
    """What a connection to `address` relies on, each with the values that provide it."""
    held = set()
    for name, interface in _interfaces(tree):
        if "down" not in at(interface, "link", "state"):
            leased = ["dhcp"] if at(interface, "ipv4", "dhcp-client").get("state") == "enabled" else []
            addresses = [each.partition("/")[0] for each in _held(interface, "address")]
            held |= {(name, each) for each in (*addresses, *leased)}
    serving = {each for each in held if each[1] == address}
    routes = [*_held(at(tree, "interface", "eth0"), "gateway"), *at(tree, "vrf", "mgmt", "router", "static")]
    if serving:
        routes = [each for each in routes if family_of(each) == family_of(address)]
    else:
        serving = {each for each in held if each[0] == "eth0"}
    is_out_of_band = any(name == "eth0" for name, _ in serving)
    return {
        "address": {f"{name} {value}" for name, value in serving},
        "gateway": {"on"} if is_out_of_band and routes else set(),
    }


def allowed_sources(tree: Tree) -> list[str]:
    """The prefixes that the management ACL lets in; empty without one, or if a snippet adds to it."""
    bound = [
        name for name in at(tree, "system", "control-plane", "acl") if not name.startswith("acl-default-")
    ]
    if not all(name.startswith(ACL) for name in bound):
        return []
    rules = [rule for name in bound for rule in at(tree, "acl", name, "rule").values()]
    permits = [rule for rule in rules if "permit" in at(rule, "action")]
    if not all(rule.get("remark") for rule in permits):
        return []
    sources = (at(rule, "match", "ip").get("source-ip") for rule in permits if rule["remark"] == ALLOWED)
    return list(dict.fromkeys(map(str, sources)))


def shut_ports(tree: Tree, ports: Collection[str], unmanaged: Sequence[str]) -> frozenset[str]:
    """Cumulus Linux leaves a port down unless its config names it."""
    interfaces, entries = at(tree, "interface"), sections(unmanaged)

    def is_theirs(port: str) -> bool:
        setting = ("interface", port, "link", "state")
        return any(all(a in ("*", b) for a, b in zip(entry, setting, strict=False)) for entry in entries)

    return frozenset(
        port
        for port in ports
        if PORT.fullmatch(port)
        and (port not in interfaces or "down" in at(interfaces, port, "link", "state"))
        and not is_theirs(port)
    )
