"""Turns a failed check into a counterexample: the path, the term or link at fault, and the intent's line."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from netwright_compiler.base.listing import counted, some
from netwright_compiler.base.sources import Location, Sources
from netwright_compiler.gsc import Port, family_of
from netwright_compiler.model import Requirement
from netwright_twin.analysis import outside
from netwright_twin.analysis.capacity import CapacityMeter
from netwright_twin.analysis.expectations import Expectations
from netwright_twin.engine import Network, Offer, Peer, Peering, Route, as_paths
from netwright_twin.engine.prefixes import Bits
from netwright_twin.engine.tracing import Branch, delivering_branch, failing_branch
from netwright_twin.report import Counterexample

_ENDINGS = {
    "no-route": "{last} has no route",
    "discarded": "{last} discards the traffic",
    "loop": "the traffic loops at {last}",
    "mtu-mismatch": "large packets are lost on the way into {last}",
    "leaves": "the traffic leaves the network to {last}",
}


class Cause(NamedTuple):
    text: str
    at: Location | None = None


def line(location: Location | None) -> str:
    return f"{location.file}:{location.line}" if location else ""


class Causes:
    """`predicted` is the built-in engine's view of the same state: an outside engine gives no reasons."""

    def __init__(
        self, network: Network, expected: Expectations, sources: Sources, predicted: Network | None = None
    ) -> None:
        self._network, self._expected, self._sources = network, expected, sources
        self._predicted = predicted or network

    def _at(self, switch: str, text: str) -> Cause:
        return Cause(text, self._sources.switch(switch))

    def fault(
        self, summary: str, source: str, destination: int, cause: Cause, path: tuple[str, ...] = ()
    ) -> Counterexample:
        prefix = self._network.space.text(destination)
        return Counterexample(summary, source, prefix, path, cause.text, intent=line(cause.at))

    def required_at(self, requirement: Requirement | None) -> Location | None:
        return self._sources.requirement(requirement.key) if requirement else None

    def is_served(self, destination: int) -> bool:
        return bool(self._expected.owners(destination))

    def named(self, destination: int) -> str:
        owners = self._expected.owners(destination)
        return self._network.space.text(destination) + (f" ({owners[0]})" if len(owners) == 1 else "")

    def _with_peers(self) -> str:
        """Ends a summary with the external peers whose routes are in the tables."""
        nodes = self._predicted.nodes
        ports = (nodes[name].ports.get(port) for name, port in self._predicted.announcing if name in nodes)
        names = sorted({port.peer for port in ports if port})
        return f", given routes from {some(names)}" if names else ""

    def lost(
        self, source: str, destination: int, requirement: Requirement | None = None, *, loop: bool = False
    ) -> Counterexample:
        branch = failing_branch(self._network.forwarding, source, destination, loop=loop)
        cause = self.of(branch, destination)
        ending = _ENDINGS[branch.outcome].format(last=branch.switches[-1])
        summary = f"{source} does not reach {self.named(destination)}: {ending}{self._with_peers()}"
        at = cause.at or self.required_at(requirement) or self._sources.switch(source)
        return self.fault(summary, source, destination, Cause(cause.text, at), branch.switches)

    def inbound_lost(self, peer: Peer, destination: int) -> Counterexample:
        switch, port = peer
        fault, router = self.lost(switch, destination), self._network.nodes[switch].ports[port].peer
        summary = f"{router} sends traffic for what {switch} announces, and {fault.summary}"
        return replace(fault, summary=summary, path=(router, *fault.path))

    def too_small(
        self, source: str, destination: int, size: int, switch: str, port: Port, peer: str
    ) -> Counterexample:
        loses = f"the peer {peer} of {source} loses its" if peer else f"the hosts of {source} lose their"
        summary = f"{loses} {size}-byte packets to {self.named(destination)}"
        cause = f"the link {switch}:{port.name} to {port.peer} has an MTU of {port.mtu}"
        return self.fault(summary, source, destination, Cause(cause, self._sources.link(switch, port.peer)))

    def breached(self, source: str, destination: int, requirement: Requirement | None) -> Counterexample:
        path = delivering_branch(self._network.forwarding, source, destination).switches
        summary = f"{source} reaches {self.named(destination)}, which it must be isolated from"
        cause = Cause(self.permitted(path[1], source, destination).text, self.required_at(requirement))
        return self.fault(summary + self._with_peers(), source, destination, cause, path)

    def misrouted(self, summary: str, path: tuple[str, ...], destination: int) -> Counterexample:
        """Blames the term that lets a route from the second switch of `path` to the first."""
        return self.fault(summary, path[0], destination, self.permitted(path[1], path[0], destination), path)

    def short(
        self,
        source: str,
        destination: int,
        gbps: float,
        floor: float,
        rule: Requirement,
        meter: CapacityMeter,
    ) -> Counterexample:
        at = meter.bottleneck(self._network, source, destination)
        cause = next(self.unused(at, destination), "") or self.capped(at, destination)
        if at != source:
            cause = f"the way is narrowest at {at}" + (f": {cause}" if cause else "")
        summary = f"{source} has {gbps:g}G towards {self.named(destination)}, "
        summary += f"under its capacity floor of {floor:g}G ({rule.minimum}%)"
        return self.fault(summary, source, destination, Cause(cause, self.required_at(rule)))

    def capped(self, switch: str, destination: int) -> str:
        fib = self._predicted.forwarding.fibs[switch]
        bgp, widths = fib.node.gsc.bgp, [count for count, _, _ in fib.widths(Bits([destination]))]
        return f"{switch} allows {counted(bgp.max_paths, 'path')}" if bgp and bgp.max_paths in widths else ""

    def of(self, branch: Branch, destination: int) -> Cause:
        """Why a branch is not delivered."""
        last = branch.switches[-1]
        if destination in self._predicted.forwarding.answers("always")[branch.switches[0]]:
            return Cause("the built-in engine expects delivery, so the engines disagree")
        if branch.outcome == "leaves":
            return self.missing(branch.switches[-2], destination)
        if branch.outcome == "mtu-mismatch":
            before = branch.switches[-2]
            return Cause(f"{before} and {last} disagree on the link's MTU", self._sources.link(before, last))
        if branch.outcome == "loop":
            ring = branch.switches[branch.switches.index(last) : -1]
            steps = (f"{name} follows {self._followed(name, destination)}" for name in ring)
            return self._at(last, ", and ".join(steps))
        cause = self.missing(last, destination)
        for name in branch.switches[:-1]:
            if (route := self._followed(name, destination)).startswith("its static"):
                return self._at(name, f"{name} follows {route}, and {cause.text}")
        return cause

    def _followed(self, switch: str, destination: int) -> str:
        for prefix in self._expected.layout.around(destination):
            if self._is_static(switch, prefix):
                return f"its static route to {self._network.space.text(prefix)}"
            if self._network.holds(switch, prefix):
                return self._network.space.text(prefix)
        return "a route"

    def _is_static(self, switch: str, prefix: int) -> bool:
        rib = self._predicted.static.ribs.get(switch)
        return rib is not None and rib.holds(prefix)

    def missing(self, switch: str, destination: int) -> Cause:
        """Why no useful route gets to a switch: what stops it on a shortest way from its owner."""
        network, owners = self._predicted, self._expected.owners(destination)
        text, useful = network.space.text, []
        for prefix in self._expected.layout.around(destination):
            if prefix in self._network.forwarding.fibs[switch].connected and switch not in owners:
                return self._at(switch, f"{text(prefix)} is the subnet of a link of {switch}")
            if self._is_static(switch, prefix):
                ends = f"the static route to {text(prefix)} on {switch} leads to no switch that has it"
                return self._at(switch, ends)
            if network.holds(switch, prefix):
                if prefix == destination and switch not in owners:
                    return self._at(switch, f"{switch} claims {text(prefix)}, which it does not serve")
                break
            useful.append(prefix)
        if not owners and destination in outside.offered(network):
            return self._at(switch, "no route from an external peer gets there")
        if not owners:
            return Cause("no switch serves it")
        distance = distances(network, owners)
        if switch not in distance:
            return self._at(owners[0], f"no cables lead from {switch} to {owners[0]}")
        lacking = [switch]
        while distance[lacking[0]]:
            nearer = [
                (name, port)
                for name in lacking
                for port in network.gscs[name].ports
                if distance.get(port.peer) == distance[name] - 1
            ]
            for name, port in nearer:
                if cause := self._stopped(name, port, destination, useful):
                    return cause
            lacking = list(dict.fromkeys(port.peer for _, port in nearer))
            if not lacking:
                return self._at(switch, f"no cables lead from {switch} to {owners[0]}")
        owner = lacking[0]
        serves = destination in network.forwarding.fibs[owner].delivered if owner in network.nodes else True
        verb = "announce" if serves else "serve"
        return self._at(owner, f"{owner} does not {verb} {text(destination)}")

    def _stopped(self, switch: str, port: Port, destination: int, useful: Sequence[int]) -> Cause | None:
        """What keeps a route from crossing one link, if the far end has one to give."""
        network, sender = self._predicted, port.peer
        if sender not in network.nodes:
            return self._at(sender, f"{sender} is down")
        held = [prefix for prefix in useful if network.holds(sender, prefix)]
        if not held or switch not in network.nodes:
            return None
        if destination in network.forwarding.fibs[sender].discarded:
            return self.missing(sender, destination)
        at = self._sources.link(switch, sender)
        link = f"the link {switch}:{port.name} to {sender}"
        if fault := network.link_fault(switch, port.name):
            return Cause(f"{link} is down: {fault}", at)
        bgp, family = network.routings["bgp"], family_of(network.space.text(destination))
        arriving = (each for each, ports in bgp.peerings(switch).items() if port.name in ports)
        for peering in (each for each in arriving if family in each.families):
            routes = [(route, p) for p in held for route, bits in bgp.routes(sender).items() if p in bits]
            if routes:
                # Of a route and its aggregate, one is meant to stay behind. Blame the one that was sent.
                sent = (each for each in routes if self._sent(peering, *each))
                return self._refused(switch, peering, *next(sent, routes[-1]))
        if fault := next(network.protocol_faults(switch, port.name), ""):
            return Cause(f"no routes cross {link}: {fault}", at)
        if network.gscs[sender].state == "drained":
            return self._at(sender, f"{sender} is drained")
        return Cause(f"no protocol carries {network.space.text(held[0])} over {link}", at)

    def _sent(self, peering: Peering, route: Route, prefix: int) -> Route | None:
        routing, routes = self._predicted.routings["bgp"], {route: Bits([prefix])}
        return next(iter(routing.exported(peering.sender, peering.update_group, routes)), None)

    def _refused(self, switch: str, peering: Peering, route: Route, prefix: int) -> Cause:
        routing, text = self._predicted.routings["bgp"], self._predicted.space.text(prefix)
        sender, receiver = routing.routers[peering.sender].speaker, routing.routers[switch].speaker
        if sender.withholds(route, peering.confederated):
            kept = f"{peering.sender} may not export {text}, because of its communities or its confederation"
            return self._at(peering.sender, kept)
        if (wire := self._sent(peering, route, prefix)) is None:
            verdict = f"denies {text} to {switch}"
            return self._decided(peering.sender, peering.sender_policy, route, prefix, verdict)
        term = receiver.filter(peering.import_policy).deciding(wire, prefix)
        if term is None or term.action == "deny":
            verdict = f"denies {text} from {peering.sender}"
            return self._decided(switch, peering.import_policy, wire, prefix, verdict)
        members, path = as_paths.as_path(routing.ribs, Offer(peering, wire, Bits([prefix])))
        numbers = " ".join(map(str, (*members, *path)))
        looped = f"{switch} rejects {text} from {peering.sender}: its own AS is in the path {numbers}"
        return self._at(switch, looped)

    def _decided(self, switch: str, policy: str, route: Route, prefix: int, verdict: str) -> Cause:
        term = self._predicted.routings["bgp"].routers[switch].speaker.filter(policy).deciding(route, prefix)
        if term is None:
            at = self._sources.policy(policy) or self._sources.switch(switch)
            return Cause(f"policy {policy} on {switch} {verdict}, as no term applies", at)
        at = self._sources.term(policy, term.name) or self._sources.switch(switch)
        return Cause(f"term {term.name} of policy {policy} on {switch} {verdict}", at)

    def permitted(self, sender: str, receiver: str, destination: int) -> Cause:
        """The term that lets the route which `receiver` follows to a destination out of `sender`."""
        routing = self._predicted.routings["bgp"]
        for prefix in self._expected.layout.around(destination) if receiver in routing.ribs else ():
            for offer in routing.ribs[receiver].equal(prefix):
                if offer.peering.sender == sender:
                    route = next(r for r, prefixes in routing.routes(sender).items() if prefix in prefixes)
                    verdict = f"permits {self._predicted.space.text(prefix)} to {receiver}"
                    return self._decided(sender, offer.peering.sender_policy, route, prefix, verdict)
        return Cause(f"{receiver} learns the route from {sender}", self._sources.link(sender, receiver))

    def unused(self, source: str, destination: int) -> Iterator[str]:
        """Why the links that lead nearer to a destination carry none of its traffic."""
        network = self._predicted
        distance = distances(network, self._expected.owners(destination))
        used = network.forwarding.fibs[source].next_hops(destination)
        for port in network.gscs[source].ports if source in distance else ():
            if distance.get(port.peer) == distance[source] - 1 and port.peer not in used:
                state = network.gscs[port.peer].state
                unequal = f"the route by {source}:{port.name} to {port.peer} is missing or not as good"
                yield unequal if state == "live" else f"{port.peer} is {state}"


def distances(network: Network, owners: Sequence[str]) -> dict[str, int]:
    """In cables, whether they are up or not."""
    gscs = network.gscs
    edge, distance = {name for name in owners if name in gscs}, dict[str, int]()
    hops = 0
    while edge:
        distance.update(dict.fromkeys(edge, hops))
        peers = (
            network.nodes[n].peers if n in network.nodes else {p.peer for p in gscs[n].ports} for n in edge
        )
        edge = {peer for peer in set().union(*peers) if peer in gscs and peer not in distance}
        hops += 1
    return distance
