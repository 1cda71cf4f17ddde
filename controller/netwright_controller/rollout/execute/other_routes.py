"""Which routes a rollout expects beyond those that the twin predicts, and which of them may go."""

from collections.abc import Collection
from functools import cache

import msgspec

from netwright_compiler.gsc import Gsc, PrefixRule
from netwright_compiler.gsc.prefix_rules import matches
from netwright_compiler.model import Model
from netwright_controller.rollout.execute.run import Run
from netwright_controller.rollout.health import Baseline, SwitchBaseline, from_hosts
from netwright_twin.analysis import outside, snippets
from netwright_twin.engine.prefixes import parse


class OtherRoutes:
    def __init__(self, run: Run, model: Model) -> None:
        self._run = run
        self._retired = [PrefixRule(prefix, (int(prefix.partition("/")[2]), 128)) for prefix in model.retired]
        first, last = (list(run.gscs(step).values()) for step in (0, -1))
        self._declared = snippets.declared(first), snippets.declared(last)
        self._accepted = outside.may_send(first), outside.may_send(last)
        # Switches whose hosts may announce the same need only one entry.
        listening = [gsc for gsc in (*first, *last) if gsc.bgp and gsc.bgp.listen_ranges]
        alike = {(gsc.policies, gsc.prefix_lists): gsc for gsc in listening}
        admissions = [each for gsc in alike.values() for each in from_hosts(gsc)]
        self._is_from_host = cache(lambda prefix: any(each.admits(parse(prefix)) for each in admissions))
        foreign = any(standing.kind in ("adopted", "edited") for standing in run.sequence.initial.values())
        self._have_a_source = foreign or any(map(_has_unseen_routes, last))
        self._earlier: set[str] = set()
        self._noted: set[str] = set()

    def note(self, baseline: Baseline) -> None:
        """Takes in what switches had before this wave and earlier ones, as such routes spread to others."""
        unread = set(self._run.progress.baselines.values()) - self._noted
        recorded = self._run.store.get_many(unread).values() if unread else ()
        for each in (baseline, *(msgspec.json.decode(data, type=Baseline) for data in recorded)):
            self._earlier.update(*(was.unknown for was in each.switches.values()))
        self._noted |= unread

    def is_expected(self, prefix: str, is_predicted: bool) -> bool:
        """Only a snippet that declares it may redirect or replace a route that the twin predicts."""
        if any(lists(prefix) for lists in self._declared):
            return True
        from_peer = any(accepts(prefix) for accepts in self._accepted)
        return not is_predicted and (from_peer or prefix in self._earlier or self._is_from_host(prefix))

    def may_go(self, gsc: Gsc, was: SwitchBaseline) -> Collection[str]:
        """Those of a switch's routes from before the wave that the twin does not know, and that may go."""
        if gsc.state != "live" or not self._have_a_source:
            return was.unknown
        retired = {p for p in was.unknown if any(matches(rule, p) for rule in self._retired)}
        return retired | {p for p in was.unknown if self._is_given_up(p) or self._is_from_host(p)}

    def _is_given_up(self, prefix: str) -> bool:
        """Whether the rollout takes away the snippet or the `accept` that accounted for the prefix."""
        before, after = (self._declared[side](prefix) or self._accepted[side](prefix) for side in (0, 1))
        return before and not after


def _has_unseen_routes(gsc: Gsc) -> bool:
    return bool(gsc.snippets or gsc.unmanaged or any(port.kind == "external" for port in gsc.ports))
