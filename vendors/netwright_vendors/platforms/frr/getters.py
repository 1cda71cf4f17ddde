"""FRR's JSON replies, in the shapes of NAPALM's getters."""

from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Any

from netwright_vendors.formats import ages


def bgp_neighbors(reply: dict[str, Any]) -> dict[str, Any]:
    """An unnumbered neighbor is listed under its port's name."""
    peers = {}
    router_id = ""
    for name, peer in reply.items():
        router_id = peer["localRouterId"]
        up = peer["bgpState"] == "Established"
        peers[name] = {
            "local_as": peer["localAs"],
            "remote_as": peer["remoteAs"],
            "remote_id": peer["remoteRouterId"],
            "is_up": up,
            "is_enabled": not peer.get("adminShutDown", False),
            "description": peer.get("nbrDesc", ""),
            "uptime": peer.get("bgpTimerUpMsec", 0) // 1000 if up else -1,
            "address_family": {
                family.removesuffix("Unicast"): {
                    "received_prefixes": -1,  # FRR counts only those that policy accepted
                    "accepted_prefixes": counts.get("acceptedPrefixCounter", -1),
                    "sent_prefixes": counts.get("sentPrefixCounter", -1),
                }
                for family, counts in peer["addressFamilyInfo"].items()
                if family.endswith("Unicast")
            },
        }
    return {"global": {"router_id": router_id, "peers": peers}} if peers else {}


def routes_to(
    table: dict[str, Any], wanted: IPv4Network | IPv6Network | None, protocol: str, longer: bool
) -> dict[str, Any]:
    """Without `longer`, the most specific route that covers `wanted`; with it, all that lie inside."""
    prefixes = list(table)
    if wanted is not None:
        near = {prefix: found.prefixlen for prefix in table if wanted.overlaps(found := ip_network(prefix))}
        if longer:
            prefixes = [prefix for prefix, length in near.items() if length >= wanted.prefixlen]
        else:
            covering = [prefix for prefix, length in near.items() if length <= wanted.prefixlen]
            prefixes = sorted(covering, key=near.__getitem__)[-1:]
    routes: dict[str, Any] = {}
    for prefix in prefixes:
        entries = (entry for entry in table[prefix] if protocol.lower() in ("", entry["protocol"]))
        if hops := [_route(entry, hop) for entry in entries for hop in entry["nexthops"]]:
            routes[prefix] = hops
    return routes


def _route(entry: dict[str, Any], hop: dict[str, Any]) -> dict[str, Any]:
    selected = bool(entry.get("selected"))
    return {
        "protocol": entry["protocol"],
        "current_active": selected and bool(hop.get("active")),
        "last_active": selected,
        "age": ages.seconds(entry["uptime"]),
        "next_hop": hop.get("ip", ""),
        "outgoing_interface": hop.get("interfaceName", ""),
        "selected_next_hop": bool(hop.get("fib")),
        "preference": entry["distance"],
        "inactive_reason": "",
        "routing_table": entry.get("vrfName", "default"),
        "protocol_attributes": {},
    }
