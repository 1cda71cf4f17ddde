"""Bonds and dynamic neighbors. They come and go by the hosts' doing, so only what was there must stay."""

from collections.abc import Iterator, Mapping

from netwright_compiler.gsc import Gsc, Port
from netwright_controller.rollout.health.state import OperState, SwitchBaseline
from netwright_twin.engine import Network
from netwright_twin.transitions import Attached, Homes, may_share_hosts, works

End = tuple[str, str]


def all_connected(gsc: Gsc, seen: OperState) -> bool:
    if not may_share_hosts(gsc):
        return True
    attached = Attached(gsc)
    ports = (port for port in attached.ports.values() if port.enabled and port.kind == "host")
    return all(_working(attached, port, seen) == 1 for port in ports)


def failed_cables(network: Network, observed: Mapping[str, OperState]) -> Iterator[End]:
    """Those that work less than another of their host's. A host that is off has no such cable."""
    troubled = [name for name, seen in observed.items() if not all_connected(network.gscs[name], seen)]
    if not troubled:
        return
    homes, shares = Homes(network.gscs), dict[End, float]()
    for attached in (Attached(network.gscs[name]) for name in troubled):
        name = attached.gsc.name
        shares |= {
            (name, p): _working(attached, attached.ports[p], observed[name]) for p in homes.on.get(name, ())
        }
    for end in (end for end, share in shares.items() if share < 1):
        in_use = [each for each in homes.of(*end) if works(each, network.gscs, network.failures)]
        if end in in_use and any(shares.get(each, 1) > shares[end] for each in in_use):
            yield end


def _working(attached: Attached, port: Port, seen: OperState) -> float:
    """From 0 to 1, since a host may have only one of its families' sessions."""
    if seen.ports is not None and not (port.name in seen.ports and seen.ports[port.name].up):
        return 0
    if port.lag and seen.bonded is not None and port.name not in seen.bonded:
        return 0
    up = [seen.is_established(*session) is not False for session in attached.dynamic_neighbors(port)]
    return sum(up) / len(up) if up else 1


def sessions_with_hosts(gsc: Gsc, seen: OperState) -> frozenset[tuple[str, str]]:
    """The VRF and the address of each dynamic neighbor that is connected."""
    return frozenset(session for session in _dynamic_neighbors(gsc) if seen.is_established(*session))


def host_session_faults(gsc: Gsc, seen: OperState, was: SwitchBaseline, *, in_vrfs: bool) -> Iterator[str]:
    for (vrf, address), host in _dynamic_neighbors(gsc).items() if was.host_sessions else ():
        is_due = bool(vrf) == in_vrfs and (vrf, address) in was.host_sessions
        if is_due and seen.is_established(vrf, address) is False:
            yield f"{gsc.name}: the session with {host} ({address}) is down"


def _dynamic_neighbors(gsc: Gsc) -> dict[tuple[str, str], str]:
    if not (gsc.bgp and gsc.bgp.listen_ranges):
        return {}
    attached = Attached(gsc)
    ports = (port for port in attached.ports.values() if port.enabled)
    return {session: port.peer for port in ports for session in attached.dynamic_neighbors(port)}


def bond_faults(gsc: Gsc, seen: OperState, was: SwitchBaseline) -> Iterator[str]:
    for port in gsc.ports:
        if port.enabled and port.lag and port.name in was.bonded and port.name not in (seen.bonded or ()):
            yield f"{gsc.name}: port {port.name} has left the bond to {port.peer}"
