"""A network with some of its parts down or drained, and what that costs."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from netwright_compiler.base.collector import collector_paused
from netwright_compiler.base.listing import natural, some
from netwright_compiler.drain import drain_ports, drain_switch
from netwright_compiler.gsc import ABSENT
from netwright_compiler.model import Attachment
from netwright_twin.checks import WHAT_IF_CHECKS
from netwright_twin.checks.base import CheckContext, View
from netwright_twin.checks.notes import not_modelled, outages
from netwright_twin.engine import Failures
from netwright_twin.inputs import selectors
from netwright_twin.inputs.subject import Subject
from netwright_twin.report import Report


def what_if(subject: Subject, fail: Sequence[str] = (), drain: Sequence[str] = ()) -> Report:
    """The checks of one state, with these switches, blocks, links and hosts' cables down or drained."""
    with collector_paused():
        context = suppose(subject, fail, drain)
        results = tuple(check.run(context) for check in WHAT_IF_CHECKS if check.applies(context.subject))
        notes, cut_off = list(outages(context)), _cut_off(context)
        if cut_off:
            notes.append(f"these hosts are cut off: {some(cut_off, most=8)}")
        return Report("builtin", results, tuple(not_modelled(subject.gscs)), tuple(notes), tuple(cut_off))


def suppose(subject: Subject, fail: Sequence[str], drain: Sequence[str]) -> CheckContext:
    failed, drained = ({end for name in names for end in _parts(subject, name)} for names in (fail, drain))
    gscs, links = dict(subject.gscs), list(subject.model.links)
    ports: dict[str, set[str]] = defaultdict(set)
    for at, link in enumerate(links if drained else ()):
        if not drained.isdisjoint([(link.a, link.a_port), (link.b, link.b_port)]):
            links[at] = replace(link, state="drained")
            ports[link.a].add(link.a_port)
            ports[link.b].add(link.b_port)
    # A host stops using a cable that is drained, just as one that has failed.
    failed |= drained.intersection((cable.switch, cable.port) for cable in subject.model.attachments)
    gscs.update({name: drain_ports(gscs[name], ports[name], "drained") for name in ports if name in gscs})
    gscs.update({n: drain_switch(gscs[n], "drained") for n, port in drained if not port and n in gscs})
    down = Failures(frozenset(n for n, port in failed if not port), frozenset(e for e in failed if e[1]))
    model = replace(subject.model, links=tuple(links))
    return CheckContext(Subject(model, gscs, sources=subject.sources), down=down)


def _parts(subject: Subject, text: str) -> list[selectors.End]:
    """A tenant stands for all cables of its hosts."""
    if tenant := selectors.tenant_named(subject.model, text):
        cables = (c for c in subject.model.attachments if any(m.tenant == tenant for m in c.memberships))
        return [(cable.switch, cable.port) for cable in cables]
    return selectors.select(subject.model, subject.gscs, text, hosts=True)


def _cut_off(context: CheckContext) -> list[str]:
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
