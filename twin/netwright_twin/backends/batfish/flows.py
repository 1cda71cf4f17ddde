"""Batfish's own search for packets that are lost or loop. Unlike route tables, it sees packet filters."""

import ipaddress
from collections.abc import Sequence
from typing import Any

from netwright_compiler.base.listing import counted
from netwright_compiler.gsc import Gsc, family_of
from netwright_twin.backends.batfish.parsing import judged
from netwright_twin.backends.batfish.service import Row, Service
from netwright_twin.backends.batfish.snapshot import Snapshot
from netwright_twin.engine import Network
from netwright_twin.report import CheckResult, Counterexample

_DELIVERED = ("ACCEPTED", "DELIVERED_TO_SUBNET", "EXITS_NETWORK")

Demands = dict[str, frozenset[str]]
"""For each source, the addresses that it must be able to ping."""


def demands(network: Network) -> Demands:
    """What the built-in engine delivers between switches that have hosts, or between all if none has."""
    running = {name: node.gsc for name, node in network.nodes.items()}
    ends = {name: gsc for name, gsc in running.items() if gsc.services} or running
    addresses = {name: _answering(gsc) for name, gsc in ends.items()}
    places = {a: network.space.destination(a) for each in addresses.values() for a in each}
    delivered = network.forwarding.answers("always")
    return {
        source: frozenset(
            a for a, place in places.items() if place is not None and place in delivered[source]
        )
        for source in ends
        if addresses[source]
    }


def reachability(service: Service, loaded: str, snapshot: Snapshot, wanted: Demands) -> CheckResult:
    searches, scope = _searches(snapshot, wanted)
    if not searches:
        return CheckResult("packets", "not-run", "no IPv4 address is to be reached from another switch")
    lost = [
        row for each in searches for row in service.ask("reachability", loaded, actions="failure", **each)
    ]
    return judged(
        "packets", _examples(lost, snapshot), f"every ping {scope} arrives", "sources that lose pings"
    )


def differential(
    service: Service, loaded: str, earlier: str, snapshot: Snapshot, wanted: Demands
) -> CheckResult:
    searches, scope = _searches(snapshot, wanted)
    if not searches:
        return CheckResult(
            "packets-kept", "not-run", "no IPv4 address is to be reached both before and after"
        )
    lost = [
        {"Flow": row["Flow"], "Traces": row["Snapshot_Traces"]}
        for search in searches
        for row in service.ask("differentialReachability", loaded, earlier, actions="success", **search)
        if not any(trace["disposition"] in _DELIVERED for trace in row["Snapshot_Traces"])
    ]
    fine = f"every ping {scope} that arrived before still does"
    return judged(
        "packets-kept", _examples(lost, snapshot), fine, "sources that lose pings which arrived before"
    )


def loops(service: Service, loaded: str, snapshot: Snapshot) -> CheckResult:
    found = _examples(service.ask("detectLoops", loaded), snapshot)
    return judged("packet-loops", found, "no IPv4 packet loops", "sources of looping packets")


def _answering(gsc: Gsc) -> list[str]:
    """Its loopback, and one address of its own in each service prefix that holds any."""
    held = [gateway for vlan in gsc.vlans if not vlan.vrf for gateway in vlan.gateways]
    held += [address for port in gsc.ports if port.enabled and not port.vrf for address in port.addresses]
    own = [ipaddress.IPv4Interface(address).ip for address in held if family_of(address) == 4]
    found = [loopback.partition("/")[0] for loopback in gsc.loopbacks if family_of(loopback) == 4]
    for prefix in (ipaddress.IPv4Network(each) for each in gsc.services if family_of(each) == 4):
        found += [str(address) for address in own if address in prefix][:1]
    return found


def _searches(snapshot: Snapshot, wanted: Demands) -> tuple[list[dict[str, Any]], str]:
    """One search for each set of sources that have the same destinations."""
    groups: dict[frozenset[str], list[str]] = {}
    for source, addresses in wanted.items():
        if addresses.difference(_answering(snapshot.gscs[source])):
            groups.setdefault(addresses, []).append(source)
    searches = [
        {
            "pathConstraints": {"startLocation": ",".join(_start(snapshot.gscs[name]) for name in sources)},
            "headers": {
                "srcIps": ",".join(sorted({a for name in sources for a in _answering(snapshot.gscs[name])})),
                "dstIps": ",".join(sorted(addresses)),
                "applications": "icmp/8/0",
            },
        }
        for addresses, sources in groups.items()
    ]
    return searches, f"from {counted(sum(map(len, groups.values())), 'switch')}"


def _start(gsc: Gsc) -> str:
    """A packet that started in a tenant's VRF would rightly find no way into the underlay."""
    return f'"{gsc.name}"' + ("[@vrf(default)]" if gsc.vrfs else "")


def _examples(rows: Sequence[Row], snapshot: Snapshot) -> list[Counterexample]:
    """One for each source, where Batfish gives one for each of its interfaces."""
    found = {}
    for row in rows:
        flow, traces = row["Flow"], row["Traces"]
        trace = next((each for each in traces if each["disposition"] not in _DELIVERED), traces[0])
        path = tuple(snapshot.switch(hop["node"]["name"]) for hop in trace["hops"])
        source, fate = snapshot.switch(flow["ingressNode"]), trace["disposition"].lower().replace("_", " ")
        summary = f"a packet from {source} to {flow['dstIp']} ends at {path[-1]}: {fate}"
        denials = (step["detail"] for step in trace["hops"][-1]["steps"] if step["action"] == "DENIED")
        cause = ", ".join(f"the filter {each['filter']}" for each in denials if "filter" in each)
        found[source] = Counterexample(summary, source, flow["dstIp"], path, cause)
    return [found[source] for source in sorted(found)]
