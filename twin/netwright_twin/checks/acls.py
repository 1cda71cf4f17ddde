"""Each interface filters as the intent says, and no ACL cuts off what must be reachable."""

from collections.abc import Iterator, Mapping
from functools import cache

from netwright_compiler.base.listing import counted, some
from netwright_compiler.gsc import Acl, Gsc
from netwright_compiler.gsc.packets import PERMIT_ALL
from netwright_compiler.model import Direction, Filter
from netwright_twin.analysis.filters import Cuts
from netwright_twin.checks.base import Check, CheckContext
from netwright_twin.engine.acls import decide, difference, permits
from netwright_twin.explain.causes import line
from netwright_twin.inputs.subject import Subject
from netwright_twin.report import CheckResult, Counterexample

_NO_ACL = Acl("", PERMIT_ALL)
_DIRECTIONS: tuple[Direction, ...] = ("in", "out")


class Acls(Check):
    """It compares what ACLs do to packets, so a new order of rules that changes nothing passes."""

    name = "acls"

    def applies(self, subject: Subject) -> bool:
        return any(each.filters for each in subject.model.switches) or any(
            g.acls for g in subject.gscs.values()
        )

    def run(self, context: CheckContext) -> CheckResult:
        if not context.model.blocks:
            return self.not_run("there is no intent to compare the ACLs with")
        count = sum(len(switch.filters) for switch in context.model.switches)
        return self.verdict(self._faults(context), f"every packet, on {counted(count, 'binding')} of an ACL")

    def _faults(self, context: CheckContext) -> Iterator[Counterexample]:
        written, differing = {acl.name: acl for acl in context.model.acls}, cache(difference)
        for switch in (each for each in context.model.switches if each.name in context.subject.gscs):
            gsc = context.subject.gscs[switch.name]
            declared = {(each.interface, each.direction): each for each in switch.filters}
            acls, bound = {acl.name: acl for acl in gsc.acls}, _bound(gsc)
            for place in dict.fromkeys([*declared, *bound]):
                entry, name = declared.get(place), bound.get(place)
                where = f"{'into' if place[1] == 'in' else 'out of'} interface {place[0]}"
                wanted, actual = _wanted(entry, written), acls.get(name) if name else _NO_ACL
                if actual is None:
                    summary = f"{gsc.name} has no ACL {name}, which it names for packets {where}"
                elif packet := differing(wanted, actual):
                    verb = "permits" if permits(actual, packet) else "drops"
                    rule = decide(actual, packet)
                    why = f"by the rule {rule.name} of {name}" if rule else f"as no rule of {name} matches"
                    summary = f"{gsc.name} {verb} {packet} {where}, {why if name else 'which has no ACL'}"
                    summary += (
                        f"; the intent's {entry.acl or 'overlay'} does not"
                        if entry
                        else "; the intent binds none there"
                    )
                else:
                    continue
                sources = context.subject.sources
                at = (entry and sources.definition("Acl", entry.acl)) or sources.switch(gsc.name)
                yield Counterexample(summary, gsc.name, intent=line(at))


def _bound(gsc: Gsc) -> dict[tuple[str, Direction], str]:
    return {
        (each.name, direction): name
        for each in gsc.ports + gsc.lags + gsc.subinterfaces + gsc.vlans
        for direction in _DIRECTIONS
        if (name := getattr(each, f"acl_{direction}"))
    }


def _wanted(entry: Filter | None, written: Mapping[str, Acl]) -> Acl:
    return (
        Acl(entry.acl, entry.kept + (written[entry.acl] if entry.acl else _NO_ACL).rules)
        if entry
        else _NO_ACL
    )


def cut_by_acls(context: CheckContext) -> Iterator[Counterexample]:
    """An ACL is the user's own narrowing, so it fails only what the intent also declares `reachable`."""
    gscs = {name: gsc for name, gsc in context.subject.gscs.items() if name not in context.away}
    if not any(gsc.acls for gsc in gscs.values()):
        return
    cuts = Cuts(gscs)
    for each in (each for each in context.model.requirements if each.kind == "reachable"):
        for cut in cuts.between(each.sources.switches, each.targets.switches):
            summary = f"no IPv{cut.family} packet from {cut.source} gets to the hosts of {cut.target}"
            at = line(context.subject.sources.requirement(each.key))
            yield Counterexample(summary, cut.source, cause=f"it is dropped by {some(cut.acls)}", intent=at)
