"""The switch's operational state, from NVUE's replies."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from netwright_vendors.api.device import LldpNeighbor, LosslessState, PortState, SessionState
from netwright_vendors.formats import ages
from netwright_vendors.platforms.cumulus.api import Nvue
from netwright_vendors.platforms.cumulus.parse import PORT
from netwright_vendors.platforms.cumulus.render.roce import LOSSLESS_CLASS
from netwright_vendors.platforms.cumulus.tree import Tree, at

_EVPN = ("address-family", "l2vpn-evpn")


def release(system: Tree) -> str:
    """Where it stands depends on the release."""
    found = at(system, "version").get("product-release") or system.get("product-release") or system["build"]
    return str(found).rpartition(" ")[2]


def uptime(system: Tree) -> int:
    """In seconds. Some releases write it as `2 days, 3:04:05`."""
    if isinstance(value := system["uptime"], int | float):
        return int(value)
    days, _, time = value.rpartition(", ")
    return int(days.partition(" ")[0] or 0) * ages.SECONDS["d"] + ages.seconds(time)


def tenants(api: Nvue) -> list[str]:
    return [name for name in api.get("vrf", rev="applied", filled="false") if name not in ("default", "mgmt")]


def sessions(api: Nvue, vrf: str) -> Sequence[SessionState]:
    path = ("vrf", vrf, "router", "bgp", "neighbor")
    configured = api.get(*path, rev="applied", filled="false") if vrf == "default" else {}
    found = []
    for peer, neighbor in api.get(*path).items():
        is_up = (neighbor.get("session-state") or neighbor["state"]) == "established"
        evpn, evpn_up = at(configured, peer, *_EVPN), None
        if evpn.get("state", evpn.get("enable")) in ("enabled", "on"):
            # Only a neighbor's own page says what was agreed, and routes from it make that plain.
            evpn_up = is_up and bool(
                at(neighbor, *_EVPN).get("rx-prefix")
                or at(api.get(*path, peer), *_EVPN, "capabilities").get("rx-mpbgp") in ("on", "enabled")
            )
        milliseconds = neighbor.get("uptime", neighbor.get("up-time"))
        seconds = milliseconds / 1000 if is_up and isinstance(milliseconds, int) else 0.0
        # FRR marks a dynamic neighbor with a star.
        found.append(SessionState(peer.lstrip("*"), is_up, seconds, evpn_up=evpn_up))
    return found


def routes(api: Nvue) -> Mapping[str, frozenset[str]]:
    learned = _learned(api, "default")
    return {prefix: frozenset(name for _, name in hops) for prefix, hops in learned if hops}


def vrf_routes(api: Nvue, vrf: str) -> Mapping[str, frozenset[str]]:
    """A route over the tunnel leaves by the interface of a VRF's VNI. FRR maps its IPv4 next hop to IPv6."""
    return {
        prefix: frozenset(hop.removeprefix("::ffff:") for hop, name in hops if name.endswith("_l3"))
        for prefix, hops in _learned(api, vrf)
        if hops
    }


def _learned(api: Nvue, vrf: str) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """Each route that BGP has installed, with the address and the interface of its next hops."""
    by_group: dict[object, list[tuple[str, str]]] = {}
    for family in ("ipv4", "ipv6"):
        path = ("vrf", vrf, "router", "rib", family, "route")
        for prefix, route in api.get(*path).items():
            if entry := _installed(route):
                # The list may name only a group of next hops, which the page of one route then spells out.
                group = entry.get("nexthop-group-id", prefix)
                if group not in by_group:
                    whole = entry if "via-entry" in entry else _installed(api.get(*path, prefix))
                    if not whole:
                        continue  # it has just been withdrawn
                    by_group[group] = list(_next_hops(whole["via-entry"]))
                yield prefix, by_group[group]


def _installed(route: Tree) -> Tree:
    entries = route["route-entry"].values()
    return next(
        (each for each in entries if each["protocol"] == "bgp" and "installed" in at(each, "flags")), {}
    )


def _next_hops(vias: Tree) -> Iterator[tuple[str, str]]:
    for address, via in vias.items():
        if resolved := at(via, "resolved-via-entry"):
            yield from _next_hops(resolved)
        elif "interface" in via and ("flags" not in via or "installed" in via["flags"]):
            yield address, str(via["interface"])


def _interfaces(api: Nvue, *wanted: str) -> Tree:
    """NVIDIA's own client asks for no more than it needs, since a whole list can overwhelm a large switch."""
    return api.get("interface", include=[f"/*/{each}" for each in wanted])


def ports(api: Nvue) -> Mapping[str, PortState]:
    found = {}
    for name, port in _interfaces(api, "link/oper-status", "link/stats", "qos/roce/counters").items():
        if PORT.fullmatch(name):
            stats, counters = at(port, "link", "stats"), at(port, "qos", "roce", "counters")
            pauses = [
                at(counters, f"{way}-stats", f"{way}-pfc-stats").get("pause-packets") for way in ("rx", "tx")
            ]
            errors = _total([stats.get("in-errors"), stats.get("out-errors")]) or 0
            is_up = port["link"]["oper-status"] == "up"
            found[name] = PortState(is_up, errors, _total(pauses), _drops(counters))
    return found


def lossless(api: Nvue) -> Mapping[str, LosslessState]:
    found = {}
    for name, port in _interfaces(api, "qos/roce/counters", "qos/pfc-watchdog").items():
        drops = _drops(at(port, "qos", "roce", "counters"))
        queue = at(port, "qos", "pfc-watchdog", "status", str(LOSSLESS_CLASS))
        if PORT.fullmatch(name) and (queue or drops is not None):
            stormed = str(queue["status"]).upper() == "DEADLOCK" if queue else None
            found[name] = LosslessState(drops, _total([queue.get("deadlock-count")]), stormed)
    return found


def _drops(counters: Tree) -> int | None:
    received, sent = at(counters, "rx-stats", "rx-roce-stats"), at(counters, "tx-stats", "tx-roce-stats")
    return _total([received.get("no-buffer-discard"), sent.get("unicast-no-buffer-discard")])


def _total(counters: Sequence[Any]) -> int | None:
    reported = [int(each) for each in counters if each is not None]
    return sum(reported) if reported else None


def lldp(api: Nvue) -> Mapping[str, LldpNeighbor]:
    found = {}
    for name, port in _interfaces(api, "lldp/neighbor").items():
        if heard := at(port, "lldp", "neighbor"):
            # After a recabling, the neighbor from before is listed until it times out.
            key = min(heard, key=lambda each: int(heard[each].get("age", 0)))
            hostname = at(heard[key], "chassis").get("system-name", key)
            found[name] = LldpNeighbor(str(hostname), str(at(heard[key], "port").get("name", "")))
    return found


def tunnels(api: Nvue) -> Mapping[int, frozenset[str]]:
    found: dict[int, frozenset[str]] = {}
    for vni in api.get("evpn", "vni"):
        if state := api.get("evpn", "vni", vni):
            found[int(vni)] = frozenset(at(state, "remote-vtep"))
    for vrf in tenants(api):
        state = api.get("vrf", vrf, "evpn")
        if "down" not in (str(state.get(key)).lower() for key in ("state", "oper-state")):
            found |= {int(vni): frozenset() for vni in at(state, "vni")}
    return found


def bonds(api: Nvue) -> Mapping[int, frozenset[str]]:
    found = {}
    for name, bond in _interfaces(api, "bond/member").items():
        if number := re.fullmatch(r"bond(\d+)", name):
            members = at(bond, "bond", "member").items()
            active = (
                port
                for port, each in members
                if (each["bonding-state"], each["mii-status"]) == ("active", "up")
            )
            found[int(number[1])] = frozenset(active)
    return found
