"""What the replies of Junos say about sessions, routes, tunnels, bonds and lossless queues.

PyEZ gives `True` for an empty reply, which is what a feature that is not configured returns.
"""

from collections.abc import Iterator
from typing import Any

from netwright_vendors.api.device import LosslessState, SessionState

_LEARNED = ("BGP", "OSPF", "OSPF3", "IS-IS")


def text_at(element: Any, path: str) -> str:
    return str(element.findtext(path) or "").strip()


def every(reply: Any, tag: str) -> Iterator[Any]:
    return iter(()) if reply is True else iter(reply.iter(tag))


def port(unit: str) -> str:
    return unit.partition(".")[0]


def _peer(element: Any) -> str:
    """A neighbor's address or, where that is link-local, its port."""
    address, _, unit = text_at(element, "peer-address").partition("+")[0].partition("%")
    return port(unit) or address


def sessions(summary: Any, neighbors: Any) -> list[SessionState]:
    """Both replies are for one instance."""
    bfd, evpn = {}, {}
    for peer in every(neighbors, "bgp-peer"):
        if text_at(peer, "bgp-bfd/bfd-configuration-state") == "enabled":
            bfd[_peer(peer)] = text_at(peer, "bgp-bfd/bfd-operational-state") == "up"
        if "evpn" in text_at(peer, "bgp-option-information/address-families").split():
            evpn[_peer(peer)] = "evpn" in text_at(peer, "nlri-type-session").split()
    found = []
    for peer in every(summary, "bgp-peer"):
        name, established = _peer(peer), text_at(peer, "peer-state") == "Established"
        uptime = float(peer.find("elapsed-time").get("seconds")) if established else 0.0
        found.append(SessionState(name, established, uptime, bfd.get(name), evpn.get(name)))
    return found


def routes(table: Any) -> dict[str, set[str]]:
    """Each learned prefix, with its ports and bonds."""
    found = {}
    for route in every(table, "rt"):
        learned = (entry for entry in route.iter("rt-entry") if text_at(entry, "protocol-name") in _LEARNED)
        if ports := {port(via.text.strip()) for entry in learned for via in entry.iter("via")}:
            found[text_at(route, "rt-destination")] = ports
    return found


def vrf_routes(table: Any) -> dict[str, frozenset[str]]:
    """The reply is in detail, and has every path: Junos lists the equal ones in a `Multipath` entry."""
    found = {}
    for route in every(table, "rt"):
        entries = route.findall("rt-entry")
        active = next((each for each in entries if each.find("current-active") is not None), None)
        if active is None:
            continue
        # In detail, the length may be an element of its own.
        prefix = "/".join(
            filter(None, (text_at(route, "rt-destination"), text_at(route, "rt-prefix-length")))
        )
        if text_at(active, "protocol-name") == "BGP":
            found[prefix] = frozenset[str]()
        # A host on one of the switch's own ports also has an EVPN route, to no endpoint.
        elif text_at(active, "protocol-name") == "EVPN" and _endpoints(active):
            equal = (each for each in entries if text_at(each, "protocol-name") == "Multipath")
            found[prefix] = _endpoints(active).union(*map(_endpoints, equal))
    return found


def _endpoints(entry: Any) -> frozenset[str]:
    return frozenset(text_at(hop, "to") for hop in entry.findall("protocol-nh"))


def vrf_vnis(contexts: Any) -> dict[str, int]:
    found = {
        text_at(each, "context-name"): text_at(each, "context-vni")
        for each in every(contexts, "evpn-l3-context")
    }
    return {name: int(vni) for name, vni in found.items() if vni}


def flood_lists(source: Any, remote: Any) -> dict[int, frozenset[str]]:
    found: dict[int, set[str]] = {int(vni.text): set() for vni in every(source, "vn-id")}
    for endpoint in every(remote, "vxlan-remote-vtep-information"):
        for vni in endpoint.iter("vn-id"):
            found.setdefault(int(vni.text), set()).add(text_at(endpoint, "remote-vtep-address"))
    return {vni: frozenset(endpoints) for vni, endpoints in found.items()}


def bonds(lacp: Any) -> dict[int, frozenset[str]]:
    return {
        int(text_at(bond, "lag-lacp-header/aggregate-name").removeprefix("ae")): frozenset(
            text_at(member, "name")
            for member in bond.findall("lag-lacp-protocol")
            if text_at(member, "lacp-mux-state") == "Collecting distributing"
        )
        for bond in every(lacp, "lacp-interface-information")
    }


def pause_frames(port: Any) -> int | None:
    counts = [each.text for way in ("input", "output") for each in port.iter(f"{way}-mac-pfc-frames")]
    return sum(map(int, counts)) if counts else None


def lossless(port: Any, priority: int) -> LosslessState:
    """From one port of the extensive reply."""
    drops = (
        text_at(queue, "queue-counters-total-drop-packets")
        for queue in port.iterfind("queue-counters/queue")
        if text_at(queue, "queue-number") == str(priority)
    )
    dropped = next((int(each) for each in drops if each), None)
    for section in port.iter("ethernet-pfcwd-statistics"):
        # One section may hold several queues, each as a run of the same elements.
        columns = (
            [int(each.text) for each in section.iter(tag)]
            for tag in ("queue-number", "detected", "recovered")
        )
        for queue, detected, recovered in zip(*columns, strict=False):
            if queue == priority:
                return LosslessState(dropped, detected, detected > recovered)
    return LosslessState(dropped)
