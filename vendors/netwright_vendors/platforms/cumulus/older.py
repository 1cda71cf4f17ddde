"""Takes a rendered tree back to the schema of an earlier release, one change of the schema at a time.

Renderers write the schema of 5.15, which the later releases also take. These steps know only what they write.
"""

from typing import Any

from netwright_vendors.platforms.cumulus.tree import Tree, add, at, each_of

_ON_OFF = {"enabled": "on", "disabled": "off"}
_FREE_TEXT = frozenset({"description", "remark", "vrf"})


def for_release(tree: Tree, release: int) -> Tree:
    """`tree` is used up."""
    if release < 15:
        _join_address_families(tree)
        _inline_bfd(tree)
        _services_before_15(tree)
        # Settings under `system` had today's words already.
        tree = {key: value if key in ("system", "service") else _on_off(value) for key, value in tree.items()}
    if release < 14:
        _relay_without_groups(tree)
    if release < 13 and (syslog := tree["system"].pop("syslog", None)):
        add(tree, {"service": {"syslog": {"mgmt": {"server": each_of(syslog["server"])}}}})
    if release < 12:
        _aaa_before_12(at(tree, "system", "aaa"))
        _one_interface_for_a_next_hop(tree)
    return tree


def _on_off(tree: Tree) -> Tree:
    result: Tree = {}
    for key, value in tree.items():
        if isinstance(value, dict):
            result["state" if key == "vrr-state" else key] = _on_off(value)
        elif value in _ON_OFF and key not in _FREE_TEXT and not key.endswith(("-list", "-map", "-group")):
            result["enable" if key == "state" else key] = _ON_OFF[value]
        else:
            result[key] = value
    return result


def _join_address_families(tree: Tree) -> None:
    for interface in tree["interface"].values():
        ip: Tree = {"vrf": interface.pop("vrf")} if "vrf" in interface else {}
        for family in (interface.pop("ipv4", {}), interface.pop("ipv6", {})):
            if family.pop("dhcp-client", None):
                family["address"] = {"dhcp": {}}
            _merge(ip, family)
        if ip:
            interface["ip"] = ip


def _merge(tree: Tree, extra: Tree) -> None:
    for key, value in extra.items():
        if isinstance(value, dict):
            _merge(tree.setdefault(key, {}), value)
        else:
            tree[key] = value


def _inline_bfd(tree: Tree) -> None:
    profiles = at(at(tree, "router").pop("bfd", {}), "profile")
    for vrf in at(tree, "vrf").values():
        for group in at(vrf, "router", "bgp", "peer-group").values():
            if "bfd" in group:
                group["bfd"] = {"state": "enabled", **profiles[group["bfd"]["profile"]]}


def _services_before_15(tree: Tree) -> None:
    system = tree["system"]
    ntp, dns, lldp = (system.pop(name, {}) for name in ("ntp", "dns", "lldp"))
    services = {
        "ntp": {"mgmt": {"server": {server: {"iburst": "on"} for server in at(ntp, "server")}}},
        "dns": {"mgmt": {key: each_of(values) for key, values in dns.items()}},
        "lldp": lldp,
    }
    add(tree, {"service": services})
    if order := at(system, "aaa").pop("authentication", {}).get("order"):
        methods = {10 * place: {method: True} for place, method in enumerate(order, 1)}
        add(system, {"aaa": {"authentication-order": methods}})


def _relay_without_groups(tree: Tree) -> None:
    """The renderer has refused VLANs of one VRF with different servers."""
    for relay in at(tree, "service", "dhcp-relay").values():
        interfaces = list(relay.pop("downstream-interface"))
        for group in relay.pop("server-group").values():
            interfaces += group["upstream-interface"]
            relay["server"] = group["server"]
        add(relay, {"interface": each_of(interfaces)})


def _aaa_before_12(aaa: Tree) -> None:
    for protocol in aaa.keys() & {"tacacs", "radius"}:
        aaa[protocol]["enable"] = "on"
    if servers := at(aaa, "tacacs", "server"):
        aaa["tacacs"]["server"] = {
            str(server["priority"]): {"host": host, "secret": server["secret"]}
            for host, server in servers.items()
        }


def _one_interface_for_a_next_hop(tree: Tree) -> None:
    routes: list[Any] = [
        each for vrf in at(tree, "vrf").values() for each in at(vrf, "router", "static").values()
    ]
    for hop in (hop for route in routes for hop in route["via"].values() if "interface" in hop):
        [hop["interface"]] = hop["interface"]
