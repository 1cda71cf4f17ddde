"""Which routes a rollout expects beyond those that the twin predicts, and which of them may go."""

from collections.abc import Collection

import msgspec

from netwright_compiler.gsc import Gsc, PrefixRule
from netwright_compiler.gsc.prefix_rules import matches
from netwright_compiler.model import Model
from netwright_controller.rollout.execute.run import Run
from netwright_controller.rollout.health import Baseline, SwitchBaseline
from netwright_twin.analysis import outside, snippets


class OtherRoutes:
    def __init__(self, run: Run, model: Model) -> None:
        self._run = run
        self._retired = [PrefixRule(prefix, (int(prefix.partition("/")[2]), 128)) for prefix in model.retired]
        first, last = (list(run.gscs(step).values()) for step in (0, -1))
        self._declared = snippets.declared(first), snippets.declared(last)
        self._accepted = outside.may_send(first), outside.may_send(last)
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
        return not is_predicted and (from_peer or prefix in self._earlier)

    def may_go(self, gsc: Gsc, was: SwitchBaseline) -> Collection[str]:
        """Those of a switch's routes from before the wave that the twin does not know, and that may go."""
        if gsc.state != "live" or not self._have_a_source:
            return was.unknown
        return {p for p in was.unknown if self._is_given_up(p) or any(matches(r, p) for r in self._retired)}

    def _is_given_up(self, prefix: str) -> bool:
        """Whether the rollout takes away the snippet or the `accept` that accounted for the prefix."""
        before, after = (self._declared[side](prefix) or self._accepted[side](prefix) for side in (0, 1))
        return before and not after


def _has_unseen_routes(gsc: Gsc) -> bool:
    return bool(gsc.snippets or gsc.unmanaged or any(port.kind == "external" for port in gsc.ports))
