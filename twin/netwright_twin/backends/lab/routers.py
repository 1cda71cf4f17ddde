"""Runs a network's switches on real routers, and reads what they settle on."""

import json
import time
from collections.abc import Collection, Iterator

from msgspec.structs import replace

from netwright_compiler.gsc import Gsc, Neighbor, family_of
from netwright_lab import faults, probes, speakers
from netwright_lab.errors import ConfigRefused
from netwright_lab.lab import Lab
from netwright_lab.processes import in_parallel
from netwright_lab.speakers import Announcement, Speaker
from netwright_twin.backends.lab import peers
from netwright_twin.checks.observer import Observation, SessionKey, Table
from netwright_twin.engine import Failures, Network, Offer, comparable_table, underlay_of
from netwright_twin.engine.as_paths import as_path
from netwright_twin.engine.prefixes import Bits, parse
from netwright_twin.engine.topology import Peering, is_member

# For 5 s after a route map is edited, bgpd may go on using the old one.
_POLICY_DELAY = 6.0
# How many polls in a row, a second or more apart, must find the same state. A state that the built-in
# engine did not predict is given longer to pass, and longest while a session has yet to come up.
_QUIET_AS_PREDICTED, _QUIET_OTHERWISE, _QUIET_WITH_SESSIONS_DOWN = 2, 15, 40
_MAX_POLLS = 180
_SHOW_STATIC = "ip -4 -json route show proto 196; ip -6 -json route show proto 196"  # 196 is FRR's staticd


class Routers:
    """A lab's switches as part of a network, with speakers in place of their neighbors that the lab lacks."""

    def __init__(self, lab: Lab, ignoring: Collection[str] = ()) -> None:
        """Routes to the prefixes in `ignoring` are left out of what is observed."""
        self._lab, self._ignoring = lab, ignoring
        self._real = set(lab.switches)
        self._loaded: dict[str, Gsc] = {}
        self._speakers: list[Speaker] = []
        self._cut: set[tuple[str, str]] = set()
        self._policies_changed = False
        self.refusals: dict[str, str] = {}  # why each switch that did not take its config refused it

    def become(self, network: Network) -> None:
        """Changes only what differs from the last network, as it would on running routers."""
        outside = network.gscs.keys() - self._real
        gscs = {name: _without_boundary_guards(network.gscs[name], outside) for name in sorted(self._real)}
        cut = {(gsc.name, port) for gsc in gscs.values() for port in _failed_ports(gsc, network.failures)}
        faults.set_links(self._lab, self._cut - cut, up=True)
        changed = [gsc for gsc in gscs.values() if self._loaded.get(gsc.name) != gsc]
        in_parallel(self._load, changed)
        faults.set_links(self._lab, cut - self._cut, up=False)
        wanted = [each for gsc in gscs.values() for each in _speakers(network, gsc, self._real)]
        if wanted != self._speakers:
            speakers.run(self._lab, wanted)
        peers.run(self._lab, network)
        self._loaded, self._speakers, self._cut = gscs, wanted, cut
        self._policies_changed |= bool(changed)

    def observe(self, network: Network) -> Observation:
        """The routing that `network` settles on, whatever the routers ran before."""
        self.become(network)
        seen = settle(self._lab, network, policies_changed=self._policies_changed, ignoring=self._ignoring)
        self._policies_changed = False
        return seen

    def _load(self, gsc: Gsc) -> None:
        try:
            self._lab.load({gsc.name: gsc})
        except ConfigRefused as error:
            self.refusals[gsc.name] = error.message


def predicted(network: Network, seen: Observation) -> Observation:
    """What the built-in engine expects of the switches in `seen`."""
    sessions = {
        name: frozenset((each.port, each.address) for each in network.sessions(name) if each.established)
        | {(neighbor.port, neighbor.address) for _, neighbor in peers.sessions(network, [name])}
        for name in seen.tables
    }
    tables = {name: comparable_table(network, name, real) for name, real in seen.tables.items()}
    return Observation(tables, sessions, static={name: network.static_table(name) for name in seen.static})


def settle(
    lab: Lab, network: Network, *, policies_changed: bool = True, ignoring: Collection[str] = ()
) -> Observation:
    """Waits until routing stops moving. `network` shortens the wait when it is right, and decides nothing."""
    running = [name for name in lab.switches if name not in network.failures.switches]
    earliest = time.monotonic() + (_POLICY_DELAY if policies_changed else 0)
    last, quiet = None, 0
    for _ in range(_MAX_POLLS):
        time.sleep(max(1.0, earliest - time.monotonic()))
        states = dict(zip(running, in_parallel(lambda n: probes.read(lab, n), running), strict=True))
        sessions = {name: _established(lab, network.gscs[name], states[name].established) for name in running}
        on_frr = (network.gscs[name] for name in running if name not in lab.record.platforms)
        static = {gsc.name: static_table(lab, gsc) for gsc in on_frr if gsc.static_routes}
        tables = {
            name: {to: hops for to, hops in states[name].routes.items() if to not in ignoring}
            for name in running
        }
        seen = Observation(tables, sessions, static=static)
        expected = predicted(network, seen)
        now = seen, [state.versions for state in states.values()]
        quiet = quiet + 1 if now == last and not any(state.queued for state in states.values()) else 0
        last = now
        if any(expected.sessions[name] - sessions[name] for name in running):
            needed = _QUIET_WITH_SESSIONS_DOWN
        else:
            needed = _QUIET_AS_PREDICTED if seen == expected else _QUIET_OTHERWISE
        if quiet + 1 >= needed:
            return seen
    return replace(seen, settled=False)


def _neighbors(gsc: Gsc) -> tuple[Neighbor, ...]:
    bgp = underlay_of(gsc).bgp
    return bgp.neighbors if bgp else ()


def _failed_ports(gsc: Gsc, failures: Failures) -> Iterator[str]:
    """To its neighbors, a failed switch is the loss of all its links."""
    for port in gsc.ports:
        ends = {(gsc.name, port.name), (port.peer, port.peer_port)}
        if ends & failures.links or {gsc.name, port.peer} & failures.switches:
            yield port.name


def _established(lab: Lab, gsc: Gsc, up: Collection[str]) -> frozenset[SessionKey]:
    natives = {
        lab_port.port: lab_port.native or interface for interface, lab_port in lab.ports(gsc.name).items()
    }
    return frozenset((n.port, n.address) for n in _neighbors(gsc) if (n.address or natives[n.port]) in up)


def _speakers(network: Network, gsc: Gsc, real: Collection[str]) -> Iterator[Speaker]:
    for neighbor, session in zip(_neighbors(gsc), network.sessions(gsc.name), strict=False):
        if session.established and session.peer not in real:
            peer_port = next(port.peer_port for port in gsc.ports if port.name == neighbor.port)
            routes = tuple(
                route
                for route in advertised(network, session.peer, peer_port)
                if not neighbor.address or family_of(route.prefix) == family_of(neighbor.address)
            )
            bgp = network.gscs[session.peer].bgp
            assert bgp, "an established session has BGP at both ends"
            yield Speaker(gsc, neighbor, bgp.router_id, routes)


def advertised(network: Network, switch: str, port: str) -> list[Announcement]:
    """What a running switch sends over BGP on a port, after its export policy."""
    node, ribs, found = network.nodes[switch], network.routings["bgp"].ribs, []
    for session, neighbor in zip(network.sessions(switch), _neighbors(node.gsc), strict=True):
        if node.gsc.bgp and neighbor.port == port and (session.established or session.external):
            inner = is_member(node.gsc.bgp, neighbor.asn)
            peering = Peering(switch, confederated=inner, asn=node.gsc.bgp.asn, public_asn=node.public_asn)
            for route, prefixes in network.exported(switch, neighbor, confederated=inner).items():
                communities = tuple(sorted(route.communities))
                preference = route.preference if inner else None  # sent only within a confederation
                for prefix in prefixes:
                    members, path = as_path(ribs, Offer(peering, route, Bits([prefix])))
                    text = network.space.text(prefix)
                    found.append(
                        Announcement(text, path, members, communities, route.med or None, preference)
                    )
    return sorted(found, key=lambda announcement: parse(announcement.prefix))


def _without_boundary_guards(gsc: Gsc, outside: Collection[str]) -> Gsc:
    """Sessions to speakers move to copies of their peer groups that have no password and no BFD."""
    if gsc.bgp is None:
        return gsc
    boundary = {port.name for port in gsc.ports if port.peer in outside}
    used = {neighbor.group for neighbor in gsc.bgp.neighbors if neighbor.port in boundary}
    copies = {
        group.name: replace(group, name=f"nw-speakers-{number}", password="", bfd=None)
        for number, group in enumerate(gsc.bgp.groups, 1)
        if group.name in used and (group.password or group.bfd)
    }
    neighbors = tuple(
        replace(n, group=copies[n.group].name) if n.port in boundary and n.group in copies else n
        for n in gsc.bgp.neighbors
    )
    return replace(gsc, bgp=replace(gsc.bgp, groups=(*gsc.bgp.groups, *copies.values()), neighbors=neighbors))


def static_table(lab: Lab, gsc: Gsc) -> Table:
    """The GSC's `static_routes` in FRR's kernel. staticd also installs discards and management routes."""
    wired = lab.ports(gsc.name)
    configured, table = {route.prefix for route in gsc.static_routes if not route.vrf}, {}
    shown = lab.exec(gsc.name, _SHOW_STATIC).stdout.splitlines()
    for routes, family in zip(shown, (4, 6), strict=True):
        for route in json.loads(routes):
            if (prefix := probes.prefix_of(route, family)) in configured:
                hops = [] if "type" in route else route.get("nexthops", [route])
                alive = (hop["dev"] for hop in hops if "dead" not in hop["flags"])
                table[prefix] = frozenset(probes.gsc_name(wired, interface) for interface in alive)
    return table
