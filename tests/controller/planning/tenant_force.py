"""Sends packets between all hosts in a state, and judges them without the planner's invariant."""

from itertools import combinations

from netwright_twin.engine import Failures, Network
from netwright_twin.overlay import Flow, Overlay
from netwright_twin.overlay.packets import Walk

FLOWS = (Flow(6, 22), Flow(6, 443))


class Judge:
    """Each host may be set up as either intent says, and sends to every address that either intent has."""

    def __init__(self, before, after, *undrained):
        """`undrained` stands in for the ends, where a drain keeps one from showing all that it allows."""
        self.network = Network(before.gscs)
        self.overlays = [Overlay(self.network, end.model) for end in (before, after)]
        self.addresses = {endpoint.key for each in self.overlays for endpoint in each.hosts.endpoints}
        ends = [self.network.becoming(end.gscs) for end in undrained or (before, after)]
        self.allowed = set().union(*map(self.reached, ends))
        self.places = [self.tenants(end) for end in ends]
        was = self.delivered(self.network, 0)
        self.lasting = was & self.delivered(self.network.becoming(after.gscs), 1)
        endpoints = set(self.overlays[1].hosts.endpoints)
        self.lost = {flow for flow in was - self.lasting if endpoints.issuperset(flow[:2])}

    def reached(self, network):
        return {
            (source.host, branch.steps[-1].peer, flow)
            for overlay in (each.on(network) for each in self.overlays)
            for source in overlay.hosts.endpoints
            for address in self.addresses
            for flow in FLOWS
            for branch in Walk(overlay, source, address, None, flow).branches()
            if branch.outcome == "delivered" and branch.steps[-1].peer != source.host
        }

    def delivered(self, network, end):
        overlay = self.overlays[end].on(network)
        endpoints = overlay.hosts.endpoints
        pairs = ((one, other) for one in endpoints for other in endpoints if one.host != other.host)
        return {(*pair, flow) for pair in pairs for flow in FLOWS if overlay.delivers(*pair, flow)}

    def tenants(self, network):
        overlay = self.overlays[0].on(network)
        return {host: set().union(*overlay.vrfs_of(host).values()) for host in overlay.hosts.interfaces}

    def leaks(self, network):
        for source, target, flow in sorted(self.reached(network) - self.allowed):
            yield f"{source} reaches {target} on port {flow.port}"
        for host, tenants in self.tenants(network).items():
            if not any(tenants <= end.get(host, set()) for end in self.places):
                yield f"{host} is in {sorted(tenants)}"

    def losses(self, network, excused, end):
        overlay = self.overlays[end].on(network)
        for source, target, flow in self.lasting:
            if excused.isdisjoint((source.host, target.host)) and not overlay.delivers(source, target, flow):
                yield f"{source} does not reach {target} on port {flow.port}"


def faults(planned, judge):
    """For each state that a wave can be left in, the size of the wave and what is wrong with the state."""
    plan, network = planned.plan, judge.network
    named = {host for each in plan.outages for host in each.hosts}
    # What an ACL takes away port by port is the user's own narrowing.
    silent = {(a, b) for a, b, _ in judge.lost if all((a, b, flow) in judge.lost for flow in FLOWS)}
    overlay = judge.overlays[1].on(
        network.changed({s: planned.gscs[d] for s, d in plan.final_gscs().items()})
    )
    unnamed = (pair for pair in silent if named.isdisjoint(each.host for each in pair))
    yield 0, [f"{a} loses {b} without consent" for a, b in unnamed if not overlay.delivers(a, b, None)]

    for number, wave in enumerate(plan.waves, 1):
        excused = {host for each in plan.outages_in(number) if each.kind == "hosts" for host in each.hosts}
        # A host that took its new address while still in its old tenant could clash with another there.
        end = int(number > plan.withdrawals)
        for size in range(1, len(wave.steps) + 1):
            for steps in combinations(wave.steps, size):
                state = network.changed({step.switch: planned.gscs[step.gsc] for step in steps})
                wrong = [*judge.leaks(state), *judge.losses(state, excused, end)]
                if wave.restarts:
                    wrong += judge.losses(
                        state.changed(failures=Failures(frozenset(wave.restarts))), excused, end
                    )
                where = f"wave {number} ({wave.action}) with {[step.switch for step in steps]}"
                yield len(wave.steps), [f"{where}: {each}" for each in wrong]
        network = state
