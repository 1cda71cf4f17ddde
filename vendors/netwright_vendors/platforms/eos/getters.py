"""Reads eAPI's replies about sessions, routes, tunnels, bonds and lossless queues."""

import re
from collections.abc import Mapping
from typing import Any

from netwright_vendors.api.device import LosslessState, SessionState

_NOT_LEARNED = ("connected", "static", "dropRoute", "bgpAggregate", "attachedHost", "kernel")


def session(peer: Any, bfd: Mapping[str, bool]) -> SessionState:
    address, _, port = peer["peerAddress"].partition("%")
    name = re.sub(r"^Et(?=\d)", "Ethernet", port) or address
    established = peer["state"] == "Established"
    uptime = float(peer.get("establishedTime", 0)) * established
    evpn = peer.get("neighborCapabilities", {}).get("multiprotocolCaps", {}).get("l2VpnEvpn", {})
    evpn_up = established and evpn["enabled"] if evpn.get("advertised") else None
    return SessionState(name, established, uptime, bfd.get(name), evpn_up)


def bfd_states(table: Any) -> dict[str, bool]:
    """Whether each BFD session is up, by its peer's address or, for a link-local one, by its port."""
    return {
        port if address.startswith("fe80:") else address: each["status"] == "up"
        for family in ("ipv4Neighbors", "ipv6Neighbors")
        for address, peer in table.get(family, {}).items()
        for port, each in peer["peerStats"].items()
    }


def learned(table: Any) -> dict[str, list[Any]]:
    """The next hops of each prefix that a routing protocol brought, unless it is discarded."""
    hops = {
        prefix: [via for via in route["vias"] if via.get("interface") != "Null0"]
        for prefix, route in table["routes"].items()
        if route["routeType"] not in _NOT_LEARNED
    }
    return {prefix: vias for prefix, vias in hops.items() if vias}


def tunnels(vxlan: Any) -> dict[int, frozenset[str]]:
    """EOS gives each VNI that it routes a VLAN of its own, also those that only other switches' VRFs have."""
    if not vxlan or vxlan["lineProtocolStatus"] != "up":
        return {}
    routed, found = set(vxlan["vrfToVniMap"].values()), {}
    for vlan, mapping in vxlan["vlanToVniMap"].items():
        if mapping["source"] != "evpn" or mapping["vni"] in routed:
            flood = vxlan["vlanToVtepList"].get(vlan, {})
            found[mapping["vni"]] = frozenset(
                flood.get("remoteVtepAddr", []) + flood.get("remoteVtepAddr6", [])
            )
    return found


def distributing(channel: Any) -> frozenset[str]:
    ports = channel.get("interfaces", {})
    return frozenset(
        port for port, each in ports.items() if each.get("actorPortState", {}).get("distributing")
    )


def lossless(queues: Any, watchdog: Any, priority: int) -> dict[str, LosslessState]:
    """Either reply may be None. The watchdog's lists a port only once it has had an event."""
    found = {}
    for name, port in queues["egressQueueCounters"]["interfaces"].items() if queues else ():
        queue = port.get("ucastQueues", {}).get("trafficClasses", {}).get(f"TC{priority}")
        drops = queue and sum(each["droppedPackets"] for each in queue["dropPrecedences"].values())
        found[name] = LosslessState(drops if queue else None)
    if watchdog is None:
        return found
    for name in {*found, *watchdog["interfaces"]}:
        counts = watchdog["interfaces"].get(name, {}).get("txQueues", {}).get(str(priority), {})
        stuck, recovered = counts.get("stuckCount", 0), counts.get("recoveryCount", 0)
        found[name] = LosslessState(found.get(name, LosslessState()).drops, stuck, stuck > recovered)
    return found
