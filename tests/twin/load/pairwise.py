"""The load by brute force: every pair on its own, along every path of the tables that `routes` would show."""

from collections import Counter
from fractions import Fraction
from functools import cache
from ipaddress import ip_network

from netwright_twin.load.members import demands_of
from netwright_twin.overlay.host_routes import route_rank, uplinks_to
from netwright_twin.overlay.packets import Tunnelled, Walk


class Lost(Exception):
    pass


def pairwise(state):
    """Gb/s by hop."""
    network, total = state.underlay, Counter()

    @cache
    def table(switch):
        routes = [(ip_network(prefix), ports) for prefix, ports in network.table(switch).items()]
        gsc = network.gscs[switch]
        routes += [(ip_network(each.prefix), "discard") for each in gsc.bgp.aggregates] if gsc.bgp else []
        routes += [(ip_network(prefix), "here") for prefix in (*gsc.services, *gsc.loopbacks)]
        return sorted(routes, key=lambda route: route[0].prefixlen)[::-1]

    @cache
    def routed(switch, address):
        """The share on each hop, and on ("end", switch) for where it is delivered."""
        wanted = ip_network(address)
        fits = (
            ports
            for prefix, ports in table(switch)
            if prefix.version == wanted.version and wanted.subnet_of(prefix)
        )
        ports, found = next(fits, "discard"), Counter()
        if ports == "discard":
            raise Lost
        if ports == "here":
            return {("end", switch): Fraction(1)}
        for name in ports:
            found[switch, name, False] += Fraction(1, len(ports))
            if (peer := network.nodes[switch].ports[name].peer) in network.nodes:
                for hop, share in routed(peer, address).items():
                    found[hop] += share / len(ports)
        return found

    def in_underlay(switch, target):
        found = Counter(routed(switch, target.address))
        for end in [hop for hop in found if hop[0] == "end"]:
            share = found.pop(end)
            cables = [a for s, a in target.entrances(state) if a and s == end[1]]
            found.update({(*each.jack[:2], False): share / len(cables) for each in cables})
        return found

    def tunnelled(branches, depth, share, found):
        steps = {branch.steps[depth] for branch in branches if len(branch.steps) > depth}
        if not steps:
            found[(*branches[0].steps[-1].jack[:2], False)] += share
        for step in steps:
            if isinstance(step, Tunnelled):
                legs = routed(step.start, network.gscs[step.switch].tunnel.source)
                found.update(
                    {hop: part * share / len(steps) for hop, part in legs.items() if hop[0] != "end"}
                )
            tunnelled(
                [each for each in branches if each.steps[depth] == step], depth + 1, share / len(steps), found
            )
        return found

    def way(source, switch, access, target):
        if not (source.endpoint and source.endpoint.tenant):
            return in_underlay(switch, target)
        walk = Walk(
            state, source.endpoint, target.endpoint.key, target.endpoint, every_path=True, determined=True
        )
        branches = list(walk.entering(access))
        if any(each.outcome != "delivered" for each in branches):
            raise Lost
        return tunnelled(branches, 0, Fraction(1), Counter())

    for demand in demands_of(state.hosts):
        for at, source in enumerate(demand.sources):
            targets = [each for each in demand.targets if each.host != source.host]
            if demand.is_ring:
                targets = [demand.sources[(at + 1) % len(demand.sources)]]
            for target in (each for each in targets if each.entrances(state)):
                entrances = source.entrances(state)
                if source.speaks_bgp:
                    best = uplinks_to(state, source.endpoint, target.endpoint.key)
                    best = [each for each in best if route_rank(state, each, target.endpoint.key)]
                    entrances = [each for each in entrances if each[1] in best]
                for switch, access in entrances:
                    rate = Fraction(demand.flows.rate, 1000 * len(targets) * len(entrances))
                    try:
                        shares = way(source, switch, access, target)
                    except Lost:
                        continue
                    total.update({hop: rate * share for hop, share in shares.items()})
                    if access:
                        total[(*access.jack[:2], True)] += rate
    return dict(total)
