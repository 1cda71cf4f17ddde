"""Compares what switches report with the twin's prediction, and with their state before the wave."""

from collections.abc import Callable, Collection, Iterator, Mapping

from msgspec.structs import replace

from netwright_compiler.base.listing import some
from netwright_compiler.gsc import BETWEEN_SWITCHES, Gsc, Neighbor
from netwright_controller.planning import interface_of
from netwright_controller.rollout.health import hosts
from netwright_controller.rollout.health.state import OperState, SwitchBaseline, Table, session_key
from netwright_controller.rollout.health.tenants import Tenants
from netwright_controller.targets.rules import Rules
from netwright_twin.analysis import bfd
from netwright_twin.analysis.ports import evpn_ports, is_up
from netwright_twin.engine import Failures, Network, comparable_table
from netwright_vendors.api.device import PortState


def all_up(gsc: Gsc, seen: OperState) -> bool:
    ports = seen.ports
    if any(_is_down(each, seen) for each in _neighbors(gsc)) or not hosts.all_connected(gsc, seen):
        return False
    cabled = (port.name for port in gsc.ports if port.enabled and port.kind in BETWEEN_SWITCHES)
    return ports is None or all(name in ports and ports[name].up for name in cabled)


def _neighbors(gsc: Gsc) -> tuple[Neighbor, ...]:
    return gsc.bgp.neighbors if gsc.bgp else ()


def _is_down(neighbor: Neighbor, seen: OperState) -> bool:
    return seen.is_established(neighbor.vrf, session_key(neighbor)) is False


def seen_down(network: Network, observed: Mapping[str, OperState]) -> Failures:
    """The links and sessions that are up in `network`, and that a switch reports to be down."""
    links = set(hosts.failed_cables(network, observed))
    sessions: set[tuple[str, str]] = set()
    for switch, seen in observed.items():
        links.update((switch, port) for port in _down_links(network, switch, seen))
        sessions.update((switch, key) for key, _ in _lost_sessions(network, switch, seen))
        if seen.established is not None and switch in network.borders:
            outward = {session_key(each) for each in network.external_sessions(switch)}
            sessions.update((switch, key) for key in outward - seen.established)
        # Addresses repeat between VRFs, so a peer in one is named by its interface.
        in_vrfs = (each for each in _neighbors(network.gscs[switch]) if each.vrf)
        sessions.update((switch, each.port) for each in in_vrfs if _is_down(each, seen))
    return Failures(links=frozenset(links), sessions=frozenset(sessions))


def describe_down(network: Network, down: Failures) -> list[str]:
    found = [f"{switch} does not answer" for switch in sorted(down.switches)]
    for switch, port in sorted(down.links):
        found.append(f"{switch}: the link on port {port} to {_peer(network, switch, port)} is down")
    for switch in sorted({switch for switch, _ in down.sessions}):
        for session in network.sessions(switch):
            key = session_key(session)
            if (switch, key) in down.sessions and (switch, session.port) not in down.links:
                found.append(f"{switch}: the session with {session.peer} ({key}) is down")
        in_vrfs = {each.port: each.vrf for each in _neighbors(network.gscs[switch]) if each.vrf}
        for port in (port for port in in_vrfs if (switch, port) in down.sessions):
            found.append(f"{switch}: the session on {port} in {in_vrfs[port]} is down")
    return found


def _peer(network: Network, switch: str, name: str) -> str:
    return next(port.peer for port in network.gscs[switch].ports if port.name == name)


def switch_baseline(network: Network, switch: str, seen: OperState, noisy: Collection[str]) -> SwitchBaseline:
    gsc = network.gscs[switch]
    actual = seen.routes or {}
    predicted = {} if seen.routes is None else comparable_table(network, switch, actual)
    mispredicted = frozenset(_differences(predicted, actual))
    outward = {port.name for port in gsc.ports if port.kind not in BETWEEN_SWITCHES}
    neighbors = [each for each in _neighbors(gsc) if not each.vrf]
    inward = {interface_of(port) for port in gsc.ports if port.kind in BETWEEN_SWITCHES} if neighbors else ()
    external = frozenset(session_key(n) for n in neighbors if n.port not in inward)
    return SwitchBaseline(
        mispredicted=mispredicted,
        kept=frozenset(mispredicted & actual.keys()),
        unknown=frozenset(mispredicted - predicted.keys()),
        external=external & (seen.established or frozenset()),
        ports_up=frozenset(name for name, port in (seen.ports or {}).items() if port.up and name in outward),
        noisy=frozenset(noisy),
        dead_probes=frozenset(probe for probe, answered in seen.probes.items() if not answered),
        no_bfd=frozenset(key for key in _due_bfd(network, switch, seen, ()) if seen.bfd.get(key) is False),
        external_bfd=frozenset(key for key in external if seen.bfd.get(key)),
        without_evpn=frozenset(_without_evpn(network, switch, seen)),
        host_sessions=hosts.sessions_with_hosts(gsc, seen),
        bonded=seen.bonded or frozenset(),
    )


def with_tenants(was: SwitchBaseline, tenants: Tenants, switch: str, seen: OperState) -> SwitchBaseline:
    sessions = (seen.vrf_sessions or frozenset()) - was.host_sessions
    was = replace(was, vrf_sessions=sessions, vrf_routes=tenants.routes_seen(switch, seen))
    faults = {f"{fault.check} {fault.subject}": fault.text for fault in tenants.faults(switch, seen, was)}
    return replace(was, tenant_faults=faults)


def tenant_checks(
    gsc: Gsc, tenants: Tenants | None, seen: OperState, was: SwitchBaseline
) -> dict[str, list[str] | None]:
    """The faults of each check for which the switch has reported something."""
    found: dict[str, list[str]] = {}
    if seen.vrf_sessions is not None:
        found["vrf-sessions"] = list(hosts.host_session_faults(gsc, seen, was, in_vrfs=True))
    if seen.vrf_routes is not None:
        found["vrf-routes"] = []
    if seen.tunnels is not None:
        found["tunnels"] = []
    if seen.bonded is not None:
        found["bonds"] = list(hosts.bond_faults(gsc, seen, was))
    for fault in tenants.faults(gsc.name, seen, was) if tenants and gsc.vrfs else ():
        if f"{fault.check} {fault.subject}" not in was.tenant_faults:
            found[fault.check].append(fault.text)
    return dict(found)


def from_peers(gsc: Gsc, table: Table) -> frozenset[str]:
    outward = {interface_of(port) for port in gsc.ports if port.kind == "external"}
    return frozenset(prefix for prefix, ports in table.items() if not outward.isdisjoint(ports))


def describe_before(switch: str, was: SwitchBaseline) -> Iterator[str]:
    if wrong := sorted(was.mispredicted - was.unknown):
        yield f"{switch}: {len(wrong):,} routes are not as predicted, such as {wrong[0]}"
    for port in sorted(was.noisy):
        yield f"{switch}: errors or drops are rising on port {port}"
    for key in sorted(was.no_bfd):
        yield f"{switch}: BFD is down on the session {key}"
    for key in sorted(was.without_evpn):
        yield f"{switch}: the session {key} does not carry EVPN"
    for address, _ in sorted(was.dead_probes):
        yield f"{switch}: no reply from {address}"
    if was.tenant_faults:
        yield some(list(was.tenant_faults.values()), "; ")


def session_faults(network: Network, switch: str, seen: OperState, was: SwitchBaseline) -> Iterator[str]:
    for key, peer in _lost_sessions(network, switch, seen):
        yield f"{switch}: the session with {peer} ({key}) is down"
    for session in network.sessions(switch) if was.external and seen.established is not None else ():
        key, on_port = session_key(session), session.port in network.nodes[switch].ports
        is_lost = key in was.external and key not in (seen.established or ())
        if is_lost and (not on_port or network.link_up(switch, session.port)):
            yield f"{switch}: the session with {session.peer} ({key}) is down"
    for key in _without_evpn(network, switch, seen):
        if key not in was.without_evpn:
            yield f"{switch}: the session {key} does not carry EVPN"
    yield from hosts.host_session_faults(network.gscs[switch], seen, was, in_vrfs=False)


def _without_evpn(network: Network, switch: str, seen: OperState) -> list[str]:
    """The established sessions whose two ends both ask for EVPN, and have not agreed on it."""
    ports = evpn_ports(network, switch) if seen.without_evpn else ()
    keys = (
        session_key(each) for each in _neighbors(network.gscs[switch]) if each.evpn and each.port in ports
    )
    return [key for key in keys if key in seen.without_evpn]


def bfd_check(
    network: Network, switch: str, seen: OperState, was: SwitchBaseline
) -> dict[str, list[str] | None]:
    """The faults of the check `bfd`, which are None if unreported. Without BFD there is no such check."""
    due = [key for key in _due_bfd(network, switch, seen, was.external_bfd) if key not in was.no_bfd]
    faults = [f"{switch}: BFD is down on the session {key}" for key in due if seen.bfd.get(key) is False]
    if not due:
        return {}
    return {"bfd": faults if faults or all(key in seen.bfd for key in due) else None}


def route_faults(
    network: Network,
    switch: str,
    seen: OperState,
    was: SwitchBaseline,
    *,
    expected: Callable[[str, bool], bool],
    excused: Collection[str],
) -> Iterator[str]:
    """`expected` knows of routes that the twin does not. Of those that were there, `excused` ones may go."""
    if seen.routes is None:
        return
    predicted, actual = comparable_table(network, switch, seen.routes), seen.routes
    for prefix in sorted(_differences(predicted, actual) - was.mispredicted):
        if expected(prefix, prefix in predicted):
            continue
        if prefix not in actual:
            yield f"{switch}: no route to {prefix}, expected by {_ports(predicted[prefix])}"
        elif prefix in predicted:
            taken, meant = _ports(actual[prefix]), _ports(predicted[prefix])
            yield f"{switch}: {prefix} leaves by {taken}, expected by {meant}"
        else:
            yield f"{switch}: an unexpected route to {prefix} by {_ports(actual[prefix])}"
    for prefix in sorted(was.kept - actual.keys()):
        if prefix in predicted or (prefix in was.unknown and prefix not in excused):
            yield f"{switch}: the route to {prefix} has gone"


def link_faults(network: Network, switch: str, seen: OperState, was: SwitchBaseline) -> Iterator[str]:
    ports = seen.ports or {}
    down = (name for name in sorted(was.ports_up) if name in ports and not ports[name].up)
    for name in (*_down_links(network, switch, seen), *(n for n in down if is_up(network, switch, n))):
        yield f"{switch}: port {name} to {_peer(network, switch, name) or 'its hosts'} is down"


def rising(
    then: Mapping[str, PortState], now: Mapping[str, PortState], rules: Rules
) -> Iterator[tuple[str, str, int]]:
    """Each port and counter that has risen by more than the rules allow, with the rise."""
    for name, port in now.items():
        if (was := then.get(name, port)) == port:
            continue
        for counter, old, new, limit in (
            ("errors", was.errors, port.errors, rules.max_errors),
            ("lossless drops", was.lossless_drops, port.lossless_drops, rules.max_errors),
            ("PFC frames", was.pfc_frames, port.pfc_frames, rules.max_pfc_frames),
            ("watchdog events", was.watchdog_events, port.watchdog_events, 0),
        ):
            if old is not None and new is not None and new - old > limit:
                yield name, counter, new - old


def _due_bfd(network: Network, switch: str, seen: OperState, external: Collection[str]) -> list[str]:
    """Established sessions on which BFD should be up. `external` are peers known to run it."""
    asking = [n for n in bfd.asking(network.gscs[switch]) if session_key(n) in (seen.established or ())]
    answered = bfd.answered(network.gscs, switch) if asking else ()
    return [session_key(n) for n in asking if n.port in answered or session_key(n) in external]


def _lost_sessions(network: Network, switch: str, seen: OperState) -> Iterator[tuple[str, str]]:
    bgp, up = network.gscs[switch].bgp, seen.established
    # Asking the twin is the slow part, and mostly everything is up.
    if bgp is None or up is None or all(n.vrf or session_key(n) in up for n in bgp.neighbors):
        return
    for session in network.sessions(switch):
        if session.established and (key := session_key(session)) not in up:
            yield key, session.peer


def _down_links(network: Network, switch: str, seen: OperState) -> Iterator[str]:
    if seen.ports is None:
        return
    for port in network.gscs[switch].ports:
        state = seen.ports.get(port.name)
        if not (state and state.up) and port.kind in BETWEEN_SWITCHES and network.link_up(switch, port.name):
            yield port.name


def _differences(predicted: Table, actual: Table) -> set[str]:
    return set() if predicted == actual else {prefix for prefix, _ in predicted.items() ^ actual.items()}


def _ports(ports: Collection[str]) -> str:
    names = sorted(ports, key=lambda name: (len(name), name))
    return f"{'port' if len(names) == 1 else 'ports'} {', '.join(names)}"
