"""A network with some of its parts down or drained, and what that costs."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from netwright_compiler.base.collector import collector_paused
from netwright_compiler.drain import drain_ports, drain_switch
from netwright_twin.checks import WHAT_IF_CHECKS
from netwright_twin.checks.base import CheckContext
from netwright_twin.checks.load import load_report
from netwright_twin.checks.notes import cut_off, hosts_cut_off, not_modelled, outages
from netwright_twin.engine import Failures
from netwright_twin.inputs import selectors
from netwright_twin.inputs.subject import Subject
from netwright_twin.report import Report


def what_if(subject: Subject, fail: Sequence[str] = (), drain: Sequence[str] = ()) -> Report:
    """The checks of one state, with these switches, blocks, links and hosts' cables down or drained."""
    with collector_paused():
        context = suppose(subject, fail, drain)
        results = tuple(check.run(context) for check in WHAT_IF_CHECKS if check.applies(context.subject))
        lost = cut_off(context)
        notes, load = (
            (*outages(context), *hosts_cut_off(lost), *context.notes),
            load_report(context, failures=False),
        )
        return Report("builtin", results, tuple(not_modelled(subject)), notes, tuple(lost), load)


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
