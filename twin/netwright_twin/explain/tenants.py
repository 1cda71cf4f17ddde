"""Why a host's packet is lost or leaks: the port, route target, VNI or session at fault, and its line."""

from collections.abc import Iterator
from functools import cached_property
from string import digits

from netwright_compiler.base.listing import some
from netwright_compiler.base.sources import Location, Sources
from netwright_compiler.gsc import VXLAN_PORT
from netwright_twin.analysis.expectations import Expectations
from netwright_twin.analysis.tenants import Leak, Loss
from netwright_twin.analysis.tenants.injection import Injection
from netwright_twin.engine.prefixes import parse
from netwright_twin.engine.tracing import failing_branch
from netwright_twin.explain.causes import Cause, Causes, distances, line
from netwright_twin.explain.leaks import crossing, in_wrong_place
from netwright_twin.overlay import Branch, Endpoint, Overlay
from netwright_twin.overlay.hosts import Jack
from netwright_twin.overlay.packets import Tunnelled
from netwright_twin.overlay.parts import Access, Bridge, Table
from netwright_twin.report import Counterexample

_ENDINGS = {
    "cut-off": "it cannot send",
    "no-route": "{last} has no route",
    "no-neighbor": "nothing answers at {last}",
    "no-vni": "{switch} drops what the tunnel brings",
    "discarded": "{last} discards the traffic",
    "denied": "an ACL drops the traffic",
    "too-large": "large packets are lost",
    "black-holed": "the traffic is lost on the way",
    "misdelivered": "the traffic leaves by {last}",
    "loop": "the traffic loops at {last}",
}


class TenantCauses:
    def __init__(self, overlay: Overlay, sources: Sources) -> None:
        self._overlay, self._sources = overlay, sources

    @cached_property
    def _underlay(self) -> Causes:
        network = self._overlay.underlay
        return Causes(network, Expectations(self._overlay.hosts.model, network), self._sources)

    def _tenant(self, name: str) -> Location | None:
        """The tenants of a `count` share an entry, whose name has no index."""
        entries = (self._sources.setting("", f"tenant {each}") for each in (name, name.rstrip(digits)))
        return next(filter(None, entries), None)

    def lost(self, loss: Loss) -> Counterexample:
        source, target, branch, requirement = loss
        required = self._sources.requirement(requirement.key) if requirement else None
        if branch.outcome == "delivered":
            summary = f"{source} reaches {target}, which it must be isolated from"
            names = [acl.name for acl in branch.acls]
            cause = Cause(
                f"the ACL {some(names)} lets some packets pass" if names else "no ACL is on the way"
            )
        else:
            last = branch.steps[-1] if branch.steps else None
            ending = _ENDINGS[branch.outcome].format(last=last, switch=last and last.switch)
            summary, cause = f"{source} does not reach {target}: {ending}", self.why(source, target, branch)
        path = (source.host, *branch.switches)
        return Counterexample(
            summary, source.host, target.address, path, cause.text, "", line(required or cause.at)
        )

    def leaked(self, leak: Leak) -> Counterexample:
        source, reached, address, branch = leak
        what = _named(reached) if reached else "the underlay"
        summary = f"{_named(source)} reaches {what}" + (f" by sending to {address}" if reached else "")
        path = (source.peer, *branch.switches, *([reached.peer] if reached else ()))
        at = self._tenant(source.owner or "") or self._sources.switch(source.switch)
        cause = crossing(self._overlay.hosts, branch, source.owner or "", address)
        return Counterexample(summary, source.peer, address, path, cause, intent=line(at))

    def injected(self, injection: Injection) -> Counterexample:
        source, acls, packet, endpoint = injection
        summary = f"{source.peer} (in the underlay) can send VXLAN to {endpoint}, and so into its tenants"
        cause = f"no ACL on {source.bridge or source} drops UDP to {packet.destination} port {VXLAN_PORT}"
        cause += f"; {some([acl.name for acl in acls])} lets it pass" if acls else ""
        path, at = (source.peer, source.switch), self._sources.switch(source.switch)
        return Counterexample(summary, source.peer, packet.destination, path, cause, intent=line(at))

    def why(self, source: Endpoint, target: Endpoint, branch: Branch) -> Cause:
        """Why a branch is not delivered."""
        last = branch.steps[-1] if branch.steps else None
        at = self._tenant(source.tenant) or self._sources.switch(last.switch if last else source.jacks[0][0])
        if last is None:
            return Cause(self._unusable(source.uplinks, source), at)
        if isinstance(last, Tunnelled) and not branch.cause:
            cause = self._tunnel(last, min(source.mtu, target.mtu), branch)
            return Cause(cause.text, cause.at or at)
        if branch.cause and branch.outcome != "discarded":
            return Cause(branch.cause, at)
        plain = isinstance(last, Table) and not (last.name or source.tenant or target.tenant)
        if plain and (found := self._in_underlay(last.switch, target)):
            return found
        reasons = [
            *self._misplaced(branch, source, target),
            *self._missing_routes(branch, target),
            branch.cause,
        ]
        return Cause(next(filter(None, reasons), f"no route leads to {target.address}"), at)

    def session_fault(self, host: Endpoint, jack: Jack) -> str:
        """Why a host that speaks BGP cannot send, or is not announced, on one cable; empty if all is well."""
        accesses = self._overlay.leaves.accesses((jack,))
        return self._unusable((jack,), host) or self._unannounced(accesses[0], host)

    def _in_underlay(self, switch: str, target: Endpoint) -> Cause | None:
        network = self._overlay.underlay
        destination = network.space.destination(target.address)
        if destination is None or not self._underlay.is_served(destination):
            return None
        return self._underlay.missing(switch, destination)

    def _tunnel(self, tunnel: Tunnelled, size: int, branch: Branch) -> Cause:
        transport, network = self._overlay.transport, self._overlay.network
        start, end, _ = tunnel
        prefix = transport.endpoints[end]
        address = network.space.text(prefix).partition("/")[0]
        if branch.outcome == "too-large":
            outer, fibs = transport.outer_size(end, size), network.forwarding.fibs
            passed = network.forwarding.downstream([(start, network.space.bits([address]))])
            ports = (
                (name, fibs[name].node.ports[port]) for name in passed for _, port in fibs[name].hops(prefix)
            )
            name, port = min(ports, key=lambda each: each[1].mtu)
            text = f"the link {name}:{port.name} to {port.peer} has an MTU of {port.mtu}, "
            return Cause(
                f"{text}and the tunnel's packets have {outer} bytes", self._sources.link(name, port.peer)
            )
        if not transport.terminates(end):
            return Cause(f"the tunnel address {address} of {end} is not a loopback of that switch alone")
        lost = failing_branch(network.forwarding, start, prefix)
        cause = Causes(network, Expectations(self._overlay.hosts.model, network), self._sources).of(
            lost, prefix
        )
        text = f"EVPN names {end} ({address}), and the underlay loses the tunnel at {lost.switches[-1]}"
        return Cause(f"{text}: {cause.text}", cause.at)

    def _unusable(self, jacks: tuple[Jack, ...], endpoint: Endpoint) -> str:
        """Why none of its cables serves it. One that was taken down is named if nothing else is wrong."""
        overlay, down, wrong = self._overlay, [], []
        for switch, port, tag in jacks:
            access = next(iter(overlay.leaves.accesses(((switch, port, tag),))), None)
            if not overlay.is_running(switch):
                down.append(f"{switch} is down")
            elif (switch, port) in overlay.failures.links:
                down.append(f"the cable on {switch} port {port} is down")
            elif access is None:
                frames = f"frames with the tag {tag}" if tag else "untagged frames"
                wrong.append(f"{switch} port {port} has no VLAN or address for {frames}")
            elif not access.enabled:
                drained = overlay.network.gscs[switch].state == "drained"
                (down if drained else wrong).append(f"{switch} port {port} is shut")
            elif not overlay.is_up(access):
                down.append(f"{switch} has no uplink, and so shuts {access.interface}")
            else:
                wrong.append(access.fault or access.sessions.get(endpoint.key[0], ""))
        return next(filter(None, wrong), "") or ", and ".join(down)

    def _misplaced(self, branch: Branch, source: Endpoint, target: Endpoint) -> Iterator[str]:
        overlay, first = self._overlay, branch.steps[0]
        assert isinstance(first, Access)
        if first.vrf != source.tenant:
            yield in_wrong_place(first)
        if target.interfaces and target.tenant not in overlay.hosts.circle(source.tenant):
            ours, theirs = (each.tenant or "the underlay" for each in (source, target))
            yield f"{ours} and {theirs} exchange no routes"
        homes = [
            each for each in overlay.leaves.accesses(target.jacks) if overlay.is_up(each) and not each.fault
        ]
        if not homes:
            yield self._unusable(target.jacks, target)
        yield from (in_wrong_place(each) for each in homes if target.interfaces and each.vrf != target.tenant)
        if branch.outcome == "misdelivered":
            yield crossing(overlay.hosts, branch, source.tenant, target.address)
            yield from self._drawn_outside(branch, target)

    def _drawn_outside(self, branch: Branch, target: Endpoint) -> Iterator[str]:
        for access, _, _, accepted in self._overlay.leaves[branch.steps[-1].switch].peer_sessions:
            if access is branch.steps[-1] and target.key in dict(accepted):
                yield f"{access.switch} accepts a route to {target.address} from {access.peer}"

    def _missing_routes(self, branch: Branch, target: Endpoint) -> Iterator[str]:
        """What keeps the routes of the target's switches from the tables and bridges of a branch."""
        overlay = self._overlay
        places = [step for step in branch.steps if isinstance(step, Table | Bridge)]
        for home in filter(overlay.is_up, overlay.leaves.accesses(target.jacks)):
            leaf = overlay.leaves[home.switch]
            if all(session.access is not home for session in leaf.host_sessions):
                yield home.sessions.get(target.key[0], "")
            if home.vrf not in leaf.tables:
                yield f"{home.switch} has no VRF {home.vrf}"
            for place in reversed(places):
                if place.switch != home.switch:
                    yield self._between(place, home, target)
                elif isinstance(place, Bridge) and place is not home.bridge:
                    yield f"{home} is not in VLAN {place.vlan.id}"
                elif (
                    isinstance(place, Table)
                    and place.vrf
                    and home.vrf not in (place.name, *place.vrf.imports)
                ):
                    yield f"{place} does not import {home.vrf}"
            yield self._unannounced(home, target)

    def _between(self, place: Table | Bridge, home: Access, target: Endpoint) -> str:
        gscs = self._overlay.network.gscs
        far = self._overlay.leaves[home.switch].tables.get(home.vrf)
        if isinstance(place, Table) and place.vrf is None:
            return ""
        if lacking := next((name for name in (place.switch, home.switch) if not gscs[name].tunnel), ""):
            return f"{lacking} has no tunnel endpoint"
        if bare := next((b for b in (place, home.bridge) if isinstance(b, Bridge) and not b.vlan.vni), None):
            return f"{bare} has no VNI"
        if isinstance(place, Bridge):
            wanted, origin = place.targets, str(home.bridge)
            sent = home.bridge.vlan.vni.export_targets if home.bridge and home.bridge.vlan.vni else ()
        else:
            importer = next((vrf for vrf in place.importers if vrf.name == home.vrf), None)
            if importer is None:
                return f"{place} does not import {home.vrf}"
            wanted, origin = importer.vni.import_targets, str(far)
            sent = far.vrf.vni.export_targets if far and far.vrf else ()
            if target.family not in importer.families:
                return f"{place.switch} VRF {importer.name} does not carry IPv{target.family}"
        if set(wanted).isdisjoint(sent):
            ours, theirs = some(wanted) or "nothing", some(sent) or "nothing"
            return f"{place} imports the route target {ours}, and {origin} exports {theirs}"
        return self._not_heard(place.switch, home.switch)

    def _unannounced(self, home: Access, target: Endpoint) -> str:
        leaf = self._overlay.leaves[home.switch]
        table = leaf.tables.get(home.vrf)
        for access, neighbor, offered, accepted in leaf.host_sessions:
            if access is home and target.key in map(parse, offered) and target.key not in dict(accepted):
                return f"the import policy of {neighbor.group} on {home.switch} denies {target.address}"
        if table is None or table.vrf is None:
            return ""
        own = [route for prefix in table.routes.covering(target.key) for route in table.routes.exact[prefix]]
        if any(route.in_bgp and not route.stays and route.table is table for route in own):
            return ""
        return f"{table} announces no route to {target.address}"

    def _not_heard(self, switch: str, origin: str) -> str:
        """Why a switch does not hear another's EVPN routes; empty if it does."""
        transport, network = self._overlay.transport, self._overlay.network
        if transport.distance(switch, origin):
            return ""
        if (tunnel := network.gscs[origin].tunnel) and tunnel.drain == "drained":
            return f"{origin} is drained, and announces no EVPN route"
        away = distances(network, [switch])
        holders = [name for name in away if name == origin or transport.distance(name, origin)]
        nearest = min((away[name] for name in holders), default=0)
        reasons = (
            self._stopped(name, port.name, port.peer, origin)
            for name in holders
            for port in network.gscs[name].ports
            if away[name] == nearest and away.get(port.peer) == nearest - 1
        )
        found = sorted(reasons, key=lambda text: " is down" in text)
        return found[0] if found else f"no cables lead from {switch} to {origin}"

    def _stopped(self, sender: str, port: str, receiver: str, origin: str) -> str:
        network, transport = self._overlay.network, self._overlay.transport
        if not self._overlay.is_running(receiver):
            return f"{receiver} is down"
        link, bgp = f"the link {sender}:{port} to {receiver}", network.gscs[sender].bgp
        if fault := network.link_fault(sender, port):
            return f"{link} is down: {fault}"
        if all(each.sender != receiver for each in transport.routing.peerings(sender)):
            return next(
                network.protocol_faults(sender, port), f"no session on {link} carries EVPN at both ends"
            )
        if sender != origin and bgp and not bgp.evpn_transit:
            return f"{sender} passes on no EVPN routes"
        if transport.endpoints[origin] in transport.routing.routers[receiver].speaker.ignored:
            return f"{receiver} has no route to the tunnel address of {origin}"
        return f"{receiver} rejects the EVPN routes of {origin}: its own AS is in their path"


def _named(access: Access) -> str:
    return f"{access.peer} ({access.owner or 'in no tenant'})"
