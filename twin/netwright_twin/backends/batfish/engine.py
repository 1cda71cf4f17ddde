"""Loads a network's native configs into Batfish, and reads back its routes and sessions."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager

from msgspec.structs import replace

from netwright_compiler.base.errors import BadInput
from netwright_compiler.base.listing import counted
from netwright_compiler.gsc import Family, Gsc, family_of
from netwright_lab import standin
from netwright_twin.backends.batfish import dialects, flows, parsing, service
from netwright_twin.backends.batfish.service import Row, Service
from netwright_twin.backends.batfish.snapshot import Snapshot
from netwright_twin.checks.observer import Findings, Observation, SessionKey, Table, Unavailable
from netwright_twin.engine import Network, Node
from netwright_twin.inputs.subject import Subject
from netwright_twin.report import CheckResult
from netwright_vendors.api import features, registry
from netwright_vendors.api.platform import Config
from netwright_vendors.api.profile import Topic
from netwright_vendors.api.registry import STAND_IN

_NOT_MODELLED = {
    "bfd": "BFD",
    "bgp-password": "BGP passwords",
    "allow-own-as": "how often a switch's own AS number may appear in a path",
    "confederation": "that FRR counts a confederation's members in the length of a path",
    "roce": "RoCE",
    "tenants": Topic.TENANTS,
    "large-communities": Topic.LARGE,
    "graceful-restart": Topic.BORDERS,
    "well-known-communities": "that FRR acts on the communities blackhole and graceful-shutdown by itself",
}


def _render(gsc: Gsc) -> Config:
    return registry.platform(gsc.platform).render(gsc)


@contextmanager
def open_observer(subject: Subject) -> Iterator["Batfish"]:
    with service.connect() as connected:
        yield Batfish(subject, connected)


class Batfish:
    families: Collection[Family] = frozenset({4})
    has_peers = False
    scenarios = 3

    def __init__(
        self, subject: Subject, connected: Service, render: Callable[[Gsc], Config] = _render
    ) -> None:
        self._subject = subject
        self._service = connected
        self._render = render
        self._loaded: list[tuple[Mapping[str, Gsc], Snapshot, str]] = []
        self._checks: list[CheckResult] = []
        self._passed_over: list[str] = []
        self._gap = _unmodelled_routing(subject.gscs)
        self.switches: Collection[str] = tuple(subject.gscs)

    def observe(self, network: Network) -> Observation:
        first = not self._loaded
        snapshot, name = self._load(network.gscs)
        if first:
            self._checks, self._passed_over = parsing.read(self._service, name, snapshot)
        if self._gap:
            raise Unavailable("batfish-unmodelled", self._gap, help="use the built-in engine and the lab")
        if first:
            self._checks += self._follow_packets(network, snapshot, name)
        failures = network.failures
        if failures.switches or failures.links:
            ports = sorted((switch, snapshot.interface(switch, port)) for switch, port in failures.links)
            name = self._service.fork(name, ports, sorted(failures.switches))
        running = [switch for switch in snapshot.gscs if switch not in failures.switches]
        tables = learned_routes(self._service.ask("routes", name, protocols="bgp"), snapshot)
        sessions = _sessions(self._service.ask("bgpSessionStatus", name), snapshot)
        owners = [network.nodes[switch] for switch in running if switch in network.static.tables]
        rows = self._service.ask("routes", name, protocols="static") if owners else []
        return Observation(
            {switch: _within_limit(tables.get(switch, {}), network, switch) for switch in running},
            {switch: frozenset(sessions.get(switch, ())) for switch in running},
            static=static_routes(rows, snapshot, owners),
        )

    def findings(self) -> Findings:
        gscs = self._subject.gscs.values()
        not_modelled = ["IPv6", "MTU", "the limit on equal-cost paths"]
        not_modelled += sorted({text for gsc in gscs for text in _approximations(gsc)}) + self._passed_over
        notes = [f"Batfish {self._service.version}"]
        checks = list(self._checks)
        if foreign := [gsc for gsc in gscs if not dialects.readable(gsc)]:
            platforms = ", ".join(sorted({gsc.platform for gsc in foreign}))
            unread = (
                f"Batfish cannot read {platforms}, so FRR stands in for {counted(len(foreign), 'switch')}"
            )
            notes.append(unread)
            for at, check in enumerate(checks):
                if check.name in ("parse", "references") and check.result == "pass":
                    checks[at] = replace(check, result="not-run", detail=unread)
        return Findings(tuple(checks), tuple(dict.fromkeys(not_modelled)), tuple(notes))

    def _load(self, gscs: Mapping[str, Gsc]) -> tuple[Snapshot, str]:
        for known, snapshot, name in self._loaded:
            if known is gscs or known == gscs:
                return snapshot, name
        readable = {name: _readable(gsc) for name, gsc in gscs.items()}
        snapshot = Snapshot(readable, {name: self._render(gsc) for name, gsc in readable.items()})
        self._loaded.append((gscs, snapshot, self._service.load(snapshot.files())))
        return snapshot, self._loaded[-1][2]

    def _follow_packets(self, network: Network, snapshot: Snapshot, name: str) -> Iterator[CheckResult]:
        wanted = flows.demands(network)
        yield flows.reachability(self._service, name, snapshot, wanted)
        yield flows.loops(self._service, name, snapshot)
        earlier = dict(self._subject.before[1].items()) if self._subject.before else {}
        if not earlier:
            yield CheckResult("packets-kept", "not-run", "there is no earlier state to compare with")
        elif gap := _unmodelled_routing(earlier):
            yield CheckResult("packets-kept", "not-run", f"before the change, {gap}")
        else:
            # What the GSCs give up on purpose is for the shared checks to judge, against the intent.
            had = flows.demands(network.becoming(earlier))
            kept = {source: addresses & had[source] for source, addresses in wanted.items() if source in had}
            yield flows.differential(self._service, name, self._load(earlier)[1], snapshot, kept)


def _readable(gsc: Gsc) -> Gsc:
    if dialects.readable(gsc):
        return gsc
    try:
        return standin.stand_in(gsc).gsc
    except BadInput:
        message = f"Batfish cannot read {gsc.platform}, and FRR cannot stand in for {gsc.name}"
        raise Unavailable("batfish-unmodelled", message, help="use the built-in engine") from None


def _unmodelled_routing(gscs: Mapping[str, Gsc]) -> str:
    for gsc in gscs.values():
        if gsc.openr or gsc.dsf:
            return f"Batfish models neither Open/R nor DSF, and {gsc.name} routes with one"
        if dialects.readable(gsc) and (lacking := dialects.unmodelled(gsc)):
            return f"Batfish does not model {' or '.join(lacking)}, which {gsc.name} uses"
    if not any(family_of(each.prefix) == 4 for gsc in gscs.values() if gsc.bgp for each in gsc.bgp.origins):
        return "Batfish models only IPv4, and no switch announces an IPv4 prefix"
    return ""


def _approximations(gsc: Gsc) -> Iterator[str]:
    """Where Batfish's routes may differ from the switch's. If they do, the `agreement` check shows it."""
    yield from (_NOT_MODELLED[feature] for feature in features.used(gsc) if feature in _NOT_MODELLED)
    terms = [term for policy in gsc.policies for term in policy.terms]
    if any(term.med is not None for term in terms):
        yield "that MEDs are compared only between paths from one AS"
    dialect = registry.profile(gsc.platform).batfish or registry.profile(STAND_IN).batfish
    assert dialect
    if gsc.acls and not dialect.reads_acls:
        yield f"ACLs on {gsc.platform}"
    if not dialect.breaks_ties_alike:
        yield Topic.TIE_BREAK
    both = any(term.add_communities and term.remove_communities for term in terms)
    if both and not dialect.removes_and_adds_communities:
        yield f"removing communities in a term that also adds some, on {gsc.platform}"


def learned_routes(rows: list[Row], snapshot: Snapshot) -> dict[str, dict[str, set[str]]]:
    tables: dict[str, dict[str, set[str]]] = {}
    for row in rows:
        switch, hop = snapshot.switch(row["Node"]["name"]), row["Next_Hop"]
        if switch not in snapshot.gscs or row["VRF"] != "default" or hop["type"] not in ("interface", "ip"):
            continue
        if hop["type"] == "interface":
            port = snapshot.port(switch, hop["interface"])
        else:
            port = snapshot.port_towards(switch, hop["ip"])
        tables.setdefault(switch, {}).setdefault(row["Network"], set()).add(port)
    return tables


def static_routes(rows: list[Row], snapshot: Snapshot, owners: list[Node]) -> dict[str, Table]:
    """Only the GSCs' `static_routes`: a config also has static discards and management routes."""
    nodes = {node.name: node for node in owners}
    tables: dict[str, dict[str, frozenset[str]]] = {name: {} for name in nodes}
    for row in rows:
        node, prefix, hop = nodes.get(snapshot.switch(row["Node"]["name"])), row["Network"], row["Next_Hop"]
        if node and row["VRF"] == "default" and any(each.prefix == prefix for each in node.gsc.static_routes):
            interface = node.on_link(hop["ip"]) if hop.get("ip") else None
            leaves_by = [] if hop["type"] == "discard" else [interface.name if interface else str(hop)]
            tables[node.name][prefix] = tables[node.name].get(prefix, frozenset()).union(leaves_by)
    return dict(tables)


def _within_limit(table: Mapping[str, set[str]], network: Network, switch: str) -> dict[str, frozenset[str]]:
    """Batfish keeps every equal path. Of too many, the built-in engine's choice stands."""
    bgp = network.gscs[switch].bgp
    found = {prefix: frozenset(ports) for prefix, ports in table.items()}
    if bgp and (wide := [prefix for prefix, ports in found.items() if len(ports) > bgp.max_paths]):
        expected = network.table(switch)
        for prefix in wide:
            kept = expected.get(prefix, frozenset())
            if len(kept) == bgp.max_paths and kept <= found[prefix]:
                found[prefix] = kept
    return found


def _sessions(rows: list[Row], snapshot: Snapshot) -> dict[str, set[SessionKey]]:
    sessions: dict[str, set[SessionKey]] = {}
    for row in rows:
        switch = snapshot.switch(row["Node"]["name"])
        if (
            row["Established_Status"] != "ESTABLISHED"
            or row["VRF"] != "default"
            or switch not in snapshot.gscs
        ):
            continue
        if row["Local_Interface"]:
            key = snapshot.port(switch, row["Local_Interface"]["interface"]), ""
        else:
            address = row["Remote_IP"]["value"]
            key = snapshot.port_towards(switch, address), address
        sessions.setdefault(switch, set()).add(key)
    return sessions
