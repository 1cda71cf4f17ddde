"""Gives a lab the external peers that the engine models, and sends packets to them."""

import ipaddress
from collections.abc import Collection, Iterator, Mapping

from netwright_compiler.base.listing import counted
from netwright_compiler.gsc import ABSENT, Gsc, Neighbor, family_of
from netwright_compiler.model import Model
from netwright_lab import probes
from netwright_lab.lab import Lab
from netwright_lab.speakers import Announcement, Speaker, run_peers
from netwright_twin.analysis import outside
from netwright_twin.analysis.filters import lets_ping
from netwright_twin.backends.lab import traffic
from netwright_twin.checks.observer import Observation
from netwright_twin.engine import Network
from netwright_twin.engine.peers import ELSEWHERE, external_sessions, peering_of
from netwright_twin.engine.prefixes import Bits, text_of
from netwright_twin.overlay import Overlay
from netwright_twin.report import CheckResult, Counterexample

_ROUTER_ID = "192.0.2.1"  # of a peer that has no IPv4 address


def announce(lab: Lab, gscs: Mapping[str, Gsc]) -> None:
    """Runs the peers of these switches, each announcing what is accepted from it."""
    if any(gsc.state not in ABSENT and external_sessions(gsc) for gsc in gscs.values()):
        network = Network(gscs)
        run(lab, network.with_peers(outside.speakers(network)), additive=True)


def announce_in_vrfs(lab: Lab, model: Model, gscs: Mapping[str, Gsc]) -> None:
    """As `announce`, for the peers in tenants' VRFs."""
    if any(peer.tenant for cable in model.attachments for peer in cable.peers):
        run_in_vrfs(lab, Overlay(Network(dict(gscs.items())), model), additive=True)


def run(lab: Lab, network: Network, *, additive: bool = False) -> None:
    """The peers that are not in `network.announcing` keep their sessions, and announce nothing."""
    speakers = [_speaker(network, name, neighbor) for name, neighbor in sessions(network, lab.switches)]
    run_peers(lab, speakers, additive=additive)


def run_in_vrfs(lab: Lab, overlay: Overlay, *, additive: bool = False) -> None:
    """Runs the peers in tenants' VRFs, each announcing what is accepted from it."""
    speakers = [
        Speaker(
            leaf.gsc,
            session.neighbor,
            session.neighbor.address if family_of(session.neighbor.address) == 4 else _ROUTER_ID,
            tuple(
                Announcement(text_of(prefix), route.path, communities=tuple(sorted(route.communities)))
                for prefix, route in session.accepted
            ),
        )
        for name, leaf in overlay.leaves.speaking.items()
        if name in lab.switches
        for session in leaf.peer_sessions
        if session.neighbor.address
    ]
    run_peers(lab, speakers, additive=additive)


def sessions(network: Network, switches: Collection[str]) -> Iterator[tuple[str, Neighbor]]:
    """The sessions of these switches that the lab's peers take up."""
    for name in sorted(network.borders.intersection(switches)):
        yield from ((name, neighbor) for neighbor in network.external_sessions(name) if neighbor.address)


def _speaker(network: Network, switch: str, neighbor: Neighbor) -> Speaker:
    offered = network.offered(switch, neighbor) if (switch, neighbor.port) in network.announcing else {}
    routes = tuple(
        Announcement(prefix, (neighbor.asn, *route.path), communities=tuple(sorted(route.communities)))
        for route, prefixes in offered.items()
        for prefix in sorted(map(network.space.text, prefixes))
    )
    router_id = ipaddress.IPv4Address(peering_of(network.nodes[switch], neighbor).router_id)
    return Speaker(network.gscs[switch], neighbor, str(router_id), routes)


def check(lab: Lab, network: Network, seen: Observation) -> CheckResult:
    """Each session is up, and pings to the outside are answered wherever the engine says that they can be."""
    faults, up = [], list(sessions(network, lab.switches))
    for name, neighbor in up:
        if (neighbor.port, neighbor.address) not in seen.sessions[name]:
            peer = network.nodes[name].ports[neighbor.port].peer
            faults.append(Counterexample(f"{name}'s session with {peer} ({neighbor.address}) is down", name))
    total = 0
    for name in (name for name in lab.switches if name not in lab.record.platforms):
        pings = list(_pings(network, name, lab.switches))
        total += len(pings)
        answered = probes.ping_all(lab, name, pings) if pings else []
        faults += [
            Counterexample(f"{name} gets no reply from {address} to {source}", name, address)
            for (address, source), reply in zip(pings, answered, strict=True)
            if not reply
        ]
    detail = f"{counted(len(up), 'session')} with external peers, and {counted(total, 'ping')} to them"
    return CheckResult("peers", "fail" if faults else "pass", detail, tuple(faults))


def _pings(network: Network, name: str, real: Collection[str]) -> Iterator[tuple[str, str]]:
    """To each peer on the switch's own links, and to one outside address of each family."""
    gsc = network.gscs[name]
    for _, neighbor in sessions(network, [name]):
        for own in network.nodes[name].ports[neighbor.port].addresses:
            ends = own.partition("/")[0], neighbor.address
            if family_of(own) == family_of(neighbor.address) and lets_ping(
                network, (name, neighbor.port), *ends
            ):
                yield neighbor.address, ends[0]
    sources = traffic.loopbacks(gsc) | traffic.service_addresses(gsc)
    for destination in outside.destinations(network) & network.forwarding.answers("always")[name]:
        prefix = ipaddress.ip_network(network.space.text(destination))
        elsewhere = (each for each in map(ipaddress.ip_address, ELSEWHERE) if each in prefix)
        address = str(next(elsewhere, prefix[min(1, prefix.num_addresses - 1)]))
        source = sources.get(prefix.version)
        usable = network.space.destination(address) == destination
        if usable and source and _comes_back(network, name, address, source, real):
            del sources[prefix.version]
            yield address, source


def _comes_back(network: Network, name: str, address: str, source: str, real: Collection[str]) -> bool:
    """Whether every peer that the ping may leave by has a way back, all on real routers."""
    forwarding, back = network.forwarding, network.space.destination(source)
    destination = network.space.destination(address)
    assert destination is not None
    passed, told = forwarding.downstream([(name, Bits([destination]))]), outside.inbound(network)
    exits = [
        (border, port.name)
        for border in passed
        for port in network.nodes[border].ports.values()
        if port.kind == "external" and port.peer in forwarding.fibs[border].exits(destination)
    ]
    return set(real).issuperset(passed) and all(
        back is not None
        and back in told.get(each, ())
        and lets_ping(network, each, source, address)
        and traffic.arrives(network, each[0], name, source, real)
        for each in exits
    )
