"""The traffic as part of the graph whose symmetries sort failures into classes.

Hosts that have the same cables and the same part in every job are one kind, and are drawn once. In a ring,
that includes what their neighbors are like.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping

from netwright_compiler.gsc import Gsc
from netwright_twin.analysis.symmetry.graph import Extra, Marks
from netwright_twin.engine.prefixes import Bits
from netwright_twin.load.members import Demand, Member
from netwright_twin.load.meter import LoadMeter
from netwright_twin.overlay import Overlay
from netwright_twin.overlay.parts import Access

_Role = tuple[int, bool, Member]  # a demand's number, whether the member sends in it, and the member


class Drawing:
    def __init__(self, state: Overlay, meter: LoadMeter) -> None:
        self._state, self._demands = state, meter.demands
        self._destinations = meter.destinations(state.network).of
        self._sets = {number: Bits([number]) for number in self._destinations.values()}
        self.extras: dict[str, Extra] = {}
        self.cables: dict[tuple[str, str], str] = {}  # the vertex that stands for each, by switch and port

        self._roles: dict[str, list[_Role]] = defaultdict(list)  # by host
        for number, demand in enumerate(self._demands):
            self.extras[f"demand {number}"] = Extra(_demand_color(demand), [])
            sides = [(True, demand.sources), (False, demand.targets if demand.flows.targets else ())]
            for sends, members in sides:
                for member in members:
                    self._roles[member.host].append((number, sends, member))
        shapes = {host: self._shape(host) for host in self._roles}
        kinds = self._with_neighbors(_numbered(shapes))
        # A failed cable also moves the traffic on the cables of its host's neighbors.
        if any(len(member.switches) > 1 for demand in self._demands for member in demand.members):
            kinds = self._with_neighbors(kinds)
        self._draw_hosts(kinds)
        self._draw_rings(kinds)

    @property
    def marks(self) -> Marks:
        network, transport = self._state.network, self._state.transport
        endpoints = {name: Bits([prefix]) for name, prefix in transport.endpoints.items()}
        return [endpoints, {name: _switch_color(network.gscs[name]) for name in network.nodes}]

    def _accesses(self, member: Member) -> list[Access]:
        return self._state.leaves.accesses(member.endpoint.uplinks) if member.endpoint else []

    def _cables(self, host: str) -> dict[tuple[str, str], int]:
        """Those that its members use, numbered."""
        members = dict.fromkeys(member for _, _, member in self._roles[host])
        ends = dict.fromkeys(access.jack[:2] for member in members for access in self._accesses(member))
        return {end: number for number, end in enumerate(ends)}

    def _shape(self, host: str) -> Hashable:
        """All that is drawn of a host, but for its rings."""
        cables = self._cables(host)
        members = tuple(
            (
                (number, sends, self._destinations.get(member), _member_color(member)),
                tuple((cables[a.jack[:2]], self._access_color(member, a)) for a in self._accesses(member)),
            )
            for number, sends, member in self._roles[host]
        )
        return members, tuple((end[0], self._speed(end)) for end in cables) or host

    def _speed(self, end: tuple[str, str]) -> int:
        return next(
            cable.speed for cable in self._state.hosts.on[end][0].cables if (cable.switch, cable.port) == end
        )

    def _access_color(self, member: Member, access: Access) -> Hashable:
        assert member.endpoint
        use = (
            self._state.is_up(access),
            access.jack in member.endpoint.jacks,
            bool(access.fault),
            *access.sessions,
        )
        return (
            use,
            tuple(access.exports.items()),
            access.vrf,
            bool(access.segment),
            access.bridge and access.bridge.vlan.id,
        )

    def _with_neighbors(self, kinds: Mapping[str, int]) -> dict[str, int]:
        near: dict[str, list[tuple[int, bool, str]]] = {host: [] for host in kinds}
        for number, demand in enumerate(self._demands):
            for source, target in demand.hops() if demand.is_ring else ():
                near[source.host].append((number, True, target.host))
                near[target.host].append((number, False, source.host))
        finer: dict[str, Hashable] = {}
        for host, neighbors in near.items():
            same: dict[str, int] = {}  # says which of its neighbors are one and the same host
            described = ((*side, kinds[n], same.setdefault(n, len(same))) for *side, n in sorted(neighbors))
            finer[host] = kinds[host], *described
        return _numbered(finer)

    def _draw_hosts(self, kinds: Mapping[str, int]) -> None:
        counts = Counter(kinds.values())
        for host, kind in kinds.items():
            cables = {end: f"cable {kind} {number}" for end, number in self._cables(host).items()}
            self.cables |= cables
            if (own := f"host {kind}") in self.extras:
                continue
            self.extras[own] = Extra(("host", counts[kind]), [])
            self.extras |= {
                name: Extra(("cable", self._speed(end)), [(end[0], "on")]) for end, name in cables.items()
            }
            for at, (number, sends, member) in enumerate(self._roles[host]):
                edges: list[tuple[str | Bits, Hashable]] = [(own, "of"), (f"demand {number}", "in")]
                edges += [(cables[a.jack[:2]], self._access_color(member, a)) for a in self._accesses(member)]
                if member.endpoint is None:
                    edges.append((member.host, "is"))
                if member in self._destinations:
                    edges.append((self._sets[self._destinations[member]], "at"))
                self.extras[f"member {kind} {at}"] = Extra((sends, _member_color(member)), edges)

    def _draw_rings(self, kinds: Mapping[str, int]) -> None:
        vertices = {
            (number, member): f"member {kinds[host]} {at}"
            for host, roles in self._roles.items()
            for at, (number, _, member) in enumerate(roles)
        }
        for number, demand in enumerate(self._demands):
            pairs: Iterable[tuple[Member, Member]] = demand.hops() if demand.is_ring else ()
            for (one, other), count in Counter(
                (vertices[number, a], vertices[number, b]) for a, b in pairs
            ).items():
                self.extras[f"hop {one} {other}"] = Extra(("hop", count), [(one, "from"), (other, "to")])


def _numbered(keys: Mapping[str, Hashable]) -> dict[str, int]:
    numbers: dict[Hashable, int] = {}
    return {name: numbers.setdefault(key, len(numbers)) for name, key in keys.items()}


def _demand_color(demand: Demand) -> Hashable:
    """The rings of one job may trade places, as the job gets the same in all."""
    return demand.job.name, demand.flows.rate, len(demand.sources), len(demand.flows.targets)


def _member_color(member: Member) -> Hashable:
    if (endpoint := member.endpoint) is None:
        return "switch"
    nic = endpoint.interfaces[0]
    return nic.tenant, nic.subnet, nic.bonded, bool(nic.bgp), endpoint.family


def _switch_color(gsc: Gsc) -> Hashable:
    """What the load depends on, beyond the routes of the underlay."""
    vnis = [(vrf.name, vrf.vni, vrf.imports, vrf.families) for vrf in gsc.vrfs]
    bridges = [(vlan.id, vlan.vni, vlan.vrf, vlan.gateways) for vlan in gsc.vlans if vlan.vni]
    tenants = (
        (name, vni.id, vni.import_targets, vni.export_targets, *rest)
        for name, vni, *rest in (*vnis, *bridges)
    )
    bgp = gsc.bgp and (gsc.bgp.max_paths, gsc.bgp.evpn_transit)
    return gsc.state, bgp, gsc.tunnel and gsc.tunnel.drain, frozenset(tenants)
