"""Reads the tenants' tables from a lab switch's kernel, which forwards by them whatever FRR believes."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from netwright_lab.lab import Lab
from netwright_lab.probes import gsc_name, prefix_of

Tables = dict[str, dict[str, frozenset[str]]]
"""VRF, prefix, and next hops: interfaces as the GSC names them, or what the next two functions give."""

_SHOW = "ip -details -json link; ip -4 -json route show table all; ip -6 -json route show table all"
_LAST_RESORT = 4278198272  # the metric of the route that keeps a lookup from going on to the default table


def tunnel(endpoint: str, vni: int) -> str:
    return f"{endpoint} in VNI {vni}"


def lookup_in(vrf: str) -> str:
    return f"VRF {vrf}"


def read(lab: Lab, switch: str) -> Tables:
    """A route without next hops discards, or leads to an address of the VRF itself."""
    links, four, six = map(json.loads, lab.exec(switch, _SHOW).stdout.splitlines())
    vrfs = {str(data["table"]): link["ifname"] for link, data in _of_kind(links, "vrf")}
    vnis = {link.get("master"): data["id"] for link, data in _of_kind(links, "vxlan")}
    wired = lab.ports(switch)
    # The lab cuts a cable by making its port dormant, which IPv4 does not mark as `linkdown`.
    cut = {link["ifname"] for link in links if link["operstate"] == "DORMANT"}

    def hop_of(hop: Mapping[str, Any]) -> str:
        device = hop["dev"]
        if device in vnis:
            # An IPv6 route names an IPv4 endpoint by a mapped address.
            endpoint = hop.get("gateway") or hop.get("via", {}).get("host", "")
            return tunnel(endpoint.removeprefix("::ffff:"), vnis[device])
        return lookup_in(device) if device in vrfs.values() else gsc_name(wired, device)

    tables: Tables = {name: {} for name in vrfs.values()}
    for family, routes in ((4, four), (6, six)):
        # Of two routes to one prefix, that with the lower metric is written last.
        for route in sorted(routes, key=lambda route: -route.get("metric", 0)):
            if route.get("protocol") == "kernel" and route.get("dev") in cut:
                continue
            if (vrf := vrfs.get(route.get("table"))) and _is_in_use(route):
                hops = [] if "type" in route else list(filter(_is_alive, route.get("nexthops", [route])))
                found = frozenset(map(hop_of, hops))
                if hops or "type" in route:
                    tables[vrf][prefix_of(route, family)] = found - {lookup_in(vrf)}
    return tables


def _of_kind(links: list[Any], kind: str) -> Iterator[tuple[Any, Any]]:
    for link in links:
        if link.get("linkinfo", {}).get("info_kind") == kind:
            yield link, link["linkinfo"]["info_data"]


def _is_in_use(route: Mapping[str, Any]) -> bool:
    own = route.get("type") in ("local", "broadcast", "anycast", "multicast")
    return not (own or route["dst"].startswith("fe80:") or route.get("metric") == _LAST_RESORT)


def _is_alive(hop: Mapping[str, Any]) -> bool:
    return not {"dead", "linkdown"}.intersection(hop["flags"])
