"""What a report says beside its checks: what drains and failures cost, and what the engine cannot see."""

from collections import defaultdict
from collections.abc import Iterator

from netwright_compiler.base.listing import counted, natural, some
from netwright_compiler.gsc import ABSENT
from netwright_compiler.model import Attachment
from netwright_twin.analysis import capacity, outside
from netwright_twin.checks.base import CheckContext, View
from netwright_twin.engine import Network
from netwright_twin.engine.wire import is_private, sent_to
from netwright_twin.inputs.subject import Subject


def outages(context: CheckContext) -> Iterator[str]:
    gscs = context.subject.gscs
    if cut_off := sorted(name for name in context.away if name in gscs and gscs[name].services):
        yield f"the hosts of {some(cut_off)} are out of service, and not demanded"
    network = context.actual.predicted
    for name in sorted(context.away & network.static.routers.keys()):
        if users := network.static_users(name):
            yield f"{name} is out of service, and the static routes of {some(users)} still send traffic to it"
    if context.design is not context.actual:
        yield from _narrowing(context)


def _narrowing(context: CheckContext) -> Iterator[str]:
    design, actual = (view.network.forwarding.fibs for view in (context.design, context.actual))
    gone, kept = context.expected.gone_with(context.away), {}
    for name, wanted in context.expected.default.wanted.items():
        if name not in context.away:
            short = capacity.shortfalls(actual[name], capacity.speeds(design[name], wanted - gone))
            if shares := [(have / full, have, full, bits.min()) for have, full, bits in short]:
                kept[name] = min(shares)
    if kept:
        worst = min(kept, key=lambda name: kept[name][0])
        _, have, full, towards = kept[worst]
        yield (
            f"next hops are narrower than designed on {counted(len(kept), 'edge switch')}: at worst {worst} "
            f"has {have:g}G of {full:g}G towards {context.causes(context.actual).named(towards)}"
        )


def hosts_cut_off(hosts: list[str]) -> Iterator[str]:
    if hosts:
        yield f"these hosts are cut off: {some(hosts, most=8)}"


def cut_off(context: CheckContext) -> list[str]:
    """The hosts that are left without a way to other switches, as `HOST:NIC` if only some NICs are."""
    dark, dark_anyway = _dark(context.actual), _dark(context.design)
    down = context.actual.network.failures.links
    places: dict[str, dict[str, list[Attachment]]] = defaultdict(lambda: defaultdict(list))
    for cable in context.model.attachments:
        if cable.kind == "host" and cable.state not in ABSENT and not cable.unused:
            # A host that speaks BGP uses all its NICs as one.
            speaks = any(each.bgp and each.bgp.loopbacks for each in cable.memberships)
            places[cable.peer]["" if speaks else cable.bond or cable.peer_port].append(cable)
    found = []
    for host, nics in places.items():
        lost = [
            nic
            for nic, cables in nics.items()
            if all(c.switch in dark or (c.switch, c.port) in down or c.state == "drained" for c in cables)
            and not all(c.switch in dark_anyway for c in cables)
        ]
        found += [host] if len(lost) == len(nics) else [f"{host}:{nic or 'bgp'}" for nic in lost]
    return sorted(found, key=natural)


def _dark(view: View) -> set[str]:
    """The switches that are out of service, or have links and no neighbor that routes come from."""
    network = view.predicted
    alone = (
        name
        for name, node in network.nodes.items()
        if node.peers
        and name not in network.static.tables
        and not any(
            routing.ribs[name].choices for routing in network.routings.values() if name in routing.ribs
        )
    )
    return view.away.union(alone)


def closed_services(context: CheckContext) -> Iterator[str]:
    network = context.actual.predicted
    for (name, port), told in outside.inbound(network).items():
        if closed := told & context.closed_to((name, port)):
            prefixes = some([network.space.text(each) for each in closed])
            yield f"the peer on port {port} of {name} is told of {prefixes}, which its ACL closes to it"


def private_paths(network: Network) -> Iterator[str]:
    """Only of peers that have one of the two options which hide private numbers, and may need the other."""
    for name in sorted(network.borders):
        node, told = network.nodes[name], set()
        for neighbor in network.external_sessions(name):
            group = node.groups[neighbor.group]
            if bool(group.local_as) == group.remove_private_as or is_private(neighbor.asn):
                continue
            shown = (each for each in sent_to(network, name, neighbor) if any(map(is_private, each.path)))
            if neighbor.port not in told and (route := next(shown, None)):
                told.add(neighbor.port)
                path, lacking = (
                    " ".join(map(str, route.path)),
                    "remove_private_as" if group.local_as else "local_as",
                )
                yield (
                    f"the peer on port {neighbor.port} of {name} is sent {route.prefix} with a private AS "
                    f"number in the path {path}; `{lacking}` would hide it"
                )


def not_modelled(subject: Subject) -> Iterator[str]:
    gscs = subject.gscs
    yield "timers, BFD and the states that routing passes through while it converges"
    load = "how unevenly real flows hash" if subject.model.traffic else "traffic load"
    yield f"management services, queues and {load}"
    if snippets := sum(bool(gsc.snippets or gsc.unmanaged) for gsc in gscs.values()):
        yield f"native snippets and unmanaged sections, on {counted(snippets, 'switch')}"
    if any(port.kind == "external" for gsc in gscs.values() for port in gsc.ports):
        yield "the far ends of sessions with external peers, and what peers pass to one another"
    if any(gsc.vrfs for gsc in gscs.values()):
        yield "tenants' broadcasts and DHCP relay, and hosts that have not yet spoken"
    if any(gsc.static_routes for gsc in gscs.values()):
        yield "that some platforms stop passing on a BGP route while a static route hides it"
    if any(gsc.openr and len(gsc.openr.areas) > 1 for gsc in gscs.values()):
        yield "Open/R area policies: routes pass freely between areas"
