"""One switch's ports, bridges and tables, and all that it may announce in EVPN."""

from collections import defaultdict
from collections.abc import Iterator

from netwright_compiler.gsc import BETWEEN_SWITCHES, Acl, Gsc, Lag, Port, Subinterface, family_of
from netwright_twin.engine import Admission
from netwright_twin.engine.policy import Route as Attributes
from netwright_twin.engine.prefixes import Key, parse
from netwright_twin.overlay import sessions
from netwright_twin.overlay.hosts import Hosts
from netwright_twin.overlay.parts import Access, Bridge, Route, Table

_NOT_EXPORTED = frozenset({"65535:65281", "65535:65282", "65535:65283"})


class Leaf:
    """Any switch with hosts, external peers or a tunnel is called a leaf here."""

    def __init__(self, gsc: Gsc, hosts: Hosts, numbers: dict[object, int]) -> None:
        """`numbers` is shared by all leaves, and numbers the tables' imports."""
        self.gsc, self.name, self._hosts = gsc, gsc.name, hosts
        self._acls = {acl.name: acl for acl in gsc.acls}
        self.segments = {lag.segment.esi for lag in gsc.lags if lag.segment}
        self.tables = {"": Table(gsc, "", None)} | {vrf.name: Table(gsc, vrf.name, vrf) for vrf in gsc.vrfs}
        self.bridges = {
            vlan.id: Bridge(gsc.name, vlan, self._acl(vlan.acl_in), self._acl(vlan.acl_out))
            for vlan in gsc.vlans
        }
        self.accesses = {access.jack: access for access in self._accesses()}
        self.host_sessions = sessions.with_hosts(gsc, self.accesses.values())
        self.peer_sessions = list(sessions.with_peers(gsc, self.accesses.values(), self._known()))
        self._add_own_routes()

        self.by_vni: dict[int, list[Table | Bridge]] = defaultdict(list)  # where a tunnel's packets go
        self.announced: dict[str, list[Route]] = defaultdict(list)  # by route target
        self.flooded: dict[str, list[Bridge]] = defaultdict(list)  # the same for type 3
        if gsc.tunnel:
            self._announce()
        self._leak(numbers)

    def _acl(self, name: str) -> Acl | None:
        """One that is bound and not defined is taken to drop everything."""
        return self._acls.get(name, Acl(name, ())) if name else None

    def _known(self) -> dict[str, list[str]]:
        """For each VRF with an external peer, the tenants' prefixes there and a host of each subnet."""
        hosts, vrfs = self._hosts, {each.vrf for each in self.accesses.values() if each.external and each.vrf}
        found: dict[str, list[str]] = {vrf: [] for vrf in vrfs & self.tables.keys()}
        for vrf, prefixes in found.items():
            for name in filter(hosts.tenants.__contains__, hosts.circle(vrf)):
                examples = {
                    (e.interfaces[0].subnet, e.family): e.address for e in hosts.of_tenant.get(name, ())
                }
                prefixes += [*hosts.tenants[name].prefixes, *examples.values()]
        return found

    def _accesses(self) -> Iterator[Access]:
        lags, tags = {lag.id: lag for lag in self.gsc.lags}, defaultdict[str, list[Subinterface]](list)
        for each in self.gsc.subinterfaces:
            tags[each.parent].append(each)
        for port in self.gsc.ports:
            if port.kind in BETWEEN_SWITCHES or (port.lag and port.lag not in lags):
                continue
            carrier = lags.get(port.lag, port)
            if carrier.vlan or carrier.tagged:
                for tag, vlan in ((0, carrier.vlan), *((vlan, vlan) for vlan in carrier.tagged)):
                    if vlan in self.bridges:
                        yield self._bridged(self._access(port, carrier, carrier, tag), self.bridges[vlan])
                continue
            if carrier.addresses or carrier.unnumbered:
                yield self._routed(self._access(port, carrier, carrier, 0), carrier)
            for each in tags[carrier.name]:
                yield self._routed(self._access(port, carrier, each, each.tag), each)

    def _access(self, port: Port, carrier: Port | Lag, own: Port | Lag | Subinterface, tag: int) -> Access:
        jack, external = (self.name, port.name, tag), port.kind == "external"
        mtu, acls = min(port.mtu, carrier.mtu, own.mtu), (self._acl(own.acl_in), self._acl(own.acl_out))
        access = Access(jack, own.name, port.peer, external, port.enabled, mtu, *acls)
        access.segment = carrier.segment if isinstance(carrier, Lag) else None
        if external:
            declared = (self.name, port.name) in self._hosts.peer_cables
            access.owner = self._hosts.peer_tenants.get(jack, "") if declared else own.vrf
        elif nics := self._hosts.on.get((self.name, port.name)):
            # A host can send with any tag that its port accepts, whether or not it was given that tag.
            access.nic = next((nic for nic in nics if nic.tag == tag), None)
            access.peer, access.owner = nics[0].host, (access.nic or nics[0]).tenant
            if nics[0].bonded != bool(port.lag):
                only = self.name if port.lag else nics[0].host
                access.fault = f"only {only} has the cable on {self.name} port {port.name} in a bond"
        return access

    def _bridged(self, access: Access, bridge: Bridge) -> Access:
        access.bridge, access.vrf = bridge, bridge.vlan.vrf
        access.addresses = frozenset([each.partition("/")[0] for each in bridge.vlan.gateways])
        bridge.accesses.append(access)
        for address in access.nic.addresses if access.nic and not access.fault else ():
            bridge.neighbors.setdefault(parse(address.partition("/")[0]), []).append(access)
        return access

    def _routed(self, access: Access, own: Port | Lag | Subinterface) -> Access:
        access.vrf, access.addresses = own.vrf, frozenset([each.partition("/")[0] for each in own.addresses])
        if table := self.tables.get(own.vrf):
            for address in own.addresses:
                self._add(Route(parse(address), "connected", table, access))
        return access

    def _add(self, route: Route) -> None:
        route.stays = not _NOT_EXPORTED.isdisjoint(route.attributes.communities)
        route.table.routes.add(route.prefix, route)

    def _add_own_routes(self) -> None:
        gsc, tables = self.gsc, self.tables
        for bridge in self.bridges.values():
            for gateway in bridge.vlan.gateways if bridge.vlan.vrf in tables else ():
                self._add(Route(parse(gateway), "connected", tables[bridge.vlan.vrf], bridge=bridge))
        for vrf in gsc.vrfs:
            for address in vrf.loopbacks:
                self._add(Route(parse(address), "connected", tables[vrf.name]))
        for route in list(self._static_routes()):
            self._add(route)
        if gsc.bgp is None:
            return
        for origin in (each for each in gsc.bgp.origins if each.vrf and each.vrf in tables):
            for route in tables[origin.vrf].routes.exact.get(parse(origin.prefix), ()):
                route.in_bgp, route.stays = True, not _NOT_EXPORTED.isdisjoint(origin.communities)
                route.attributes = Attributes(communities=frozenset(origin.communities))
        for each in (each for each in gsc.bgp.aggregates if each.vrf and each.vrf in tables):
            tagged = Attributes(communities=frozenset(each.communities))
            self._add(
                Route(parse(each.prefix), "aggregate", tables[each.vrf], in_bgp=True, attributes=tagged)
            )
        for access, _, _, accepted in (*self.host_sessions, *self.peer_sessions):
            if (table := tables.get(access.vrf)) is None or table.vrf is None or access.fault:
                continue
            for prefix, attributes in accepted:
                if carries(table.vrf.families, prefix[0]):
                    self._add(Route(prefix, "bgp", table, access, in_bgp=True, attributes=attributes))
        self._add_optional_routes()

    def _static_routes(self) -> Iterator[Route]:
        """One for each next hop, on the interface of the connected subnet that holds it."""
        for static in (each for each in self.gsc.static_routes if each.vrf and each.vrf in self.tables):
            prefix, table = parse(static.prefix), self.tables[static.vrf]
            if not static.next_hops:
                yield Route(prefix, "static", table)
            for hop in map(parse, static.next_hops):
                for link in (each for p in table.routes.covering(hop) for each in table.routes.exact[p]):
                    if link.access or link.bridge:
                        yield Route(prefix, "static", table, link.access, link.bridge, next_hop=hop)

    def _add_optional_routes(self) -> None:
        """Examples of what else the hosts may announce, such as their pods' prefixes."""
        examples: dict[tuple[str, int], set[Key]] = {}
        for access, neighbor, _, accepted in self.host_sessions:
            if (table := self.tables.get(access.vrf)) is None or table.vrf is None or access.fault:
                continue
            if (key := (neighbor.group, family_of(neighbor.address))) not in examples:
                examples[key] = Admission(self.gsc, neighbor).examples(())
            path = Attributes(path=(neighbor.asn,))
            for prefix in sorted(examples[key].difference(dict(accepted))):
                self._add(Route(prefix, "bgp", table, access, in_bgp=True, attributes=path, optional=True))

    def _announce(self) -> None:
        for table in self.tables.values():
            if vrf := table.vrf:
                self.by_vni[vrf.vni.id].append(table)
                own = (route for routes in table.routes.exact.values() for route in routes)
                sent = [r for r in own if r.in_bgp and not r.stays and carries(vrf.families, r.prefix[0])]
                for target in vrf.vni.export_targets:
                    self.announced[target] += sent
        for bridge in self.bridges.values():
            if (vni := bridge.vlan.vni) is None:
                continue
            self.by_vni[vni.id].append(bridge)
            table = self.tables.get(bridge.vlan.vrf, self.tables[""])
            sent = [
                Route(key, "host", table, a, bridge) for key, found in bridge.neighbors.items() for a in found
            ]
            # With symmetric routing, a host's route has the targets of its VRF too.
            for target in {*vni.export_targets, *(table.vrf.vni.export_targets if table.vrf else ())}:
                self.announced[target] += sent
            for target in vni.export_targets:
                self.flooded[target].append(bridge)

    def _leak(self, numbers: dict[object, int]) -> None:
        """Only a VRF's own routes are taken, so leaking is not transitive."""
        own = {
            name: [route for routes in table.routes.exact.values() for route in routes if route.in_bgp]
            for name, table in self.tables.items()
        }
        for table in self.tables.values():
            if (vrf := table.vrf) is None:
                continue
            others = [self.tables[name].vrf for name in vrf.imports if name in own and name != vrf.name]
            importers = (vrf, *filter(None, others))
            for route in (route for other in importers[1:] for route in own[other.name]):
                if carries(vrf.families, route.prefix[0]):
                    table.routes.add(route.prefix, route)
            table.importers = importers if self.gsc.tunnel else ()
            key = tuple([(v.name, v.vni.id, v.families, v.vni.import_targets) for v in table.importers])
            table.imports = numbers.setdefault(key, len(numbers))


def carries(families: tuple[int, ...], width: int) -> bool:
    """Whether addresses of this many bits are of one of the families."""
    return (4 if width == 32 else 6) in families
