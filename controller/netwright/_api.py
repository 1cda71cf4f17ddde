"""The functions and the class of the Python API. Compiling and verifying need no workspace."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from netwright_compiler.allocation.allocations import Allocations
from netwright_compiler.gsc import Gsc
from netwright_compiler.model import Model
from netwright_controller.changes import Change
from netwright_controller.rollout import (
    Decisions,
    PlanView,
    RolloutView,
    Status,
)
from netwright_controller.services import checking, creation, history, rollouts, submitting, verifying
from netwright_controller.services.compiling import compile_intent
from netwright_controller.services.submitting import Outcome
from netwright_controller.store import local_actor
from netwright_controller.workspace import Workspace
from netwright_twin.report import Engine, Report

Params = Mapping[str, str | int | bool]
Number = int | Literal["head"]


@dataclass(frozen=True)
class Build:
    """What an intent compiles to. GSCs and configs are by hostname, and a config is file name to text."""

    model: Model
    gscs: Mapping[str, Gsc]
    configs: Mapping[str, Mapping[str, str]]
    allocations: bytes


def compile(
    intent: Path | str,
    *,
    params: Params | None = None,
    platform: str | None = None,
    allocations: bytes | None = None,
) -> Build:
    """Compiles an intent file, on an earlier build's `allocations` or else on those of its workspace."""
    previous = None if allocations is None else Allocations.decode(allocations)
    compiled, configs, _ = compile_intent(Path(intent), params, platform=platform, allocations=previous)
    return Build(compiled.model, compiled.gscs, configs, compiled.allocations.encode())


def verify(intent: Path | str, *, params: Params | None = None, engine: Engine = "builtin") -> Report:
    """Runs the twin's checks on an intent file."""
    return verifying.verify(Path(intent), params, engine)


class Network:
    """The network of the workspace that holds `folder`. `actor` is a claim, as `NETWRIGHT_ACTOR` is."""

    def __init__(self, folder: Path | str = ".", *, actor: str = "", ticket: str = "") -> None:
        self._opened = Workspace.find(Path(folder))
        self._actor = local_actor(ticket, actor)

    @classmethod
    def init(cls, design: str, folder: Path | str, *, params: Params | None = None) -> Self:
        """Makes a workspace in `folder`, with a shipped design as its intent.yaml."""
        return cls(creation.init(design, Path(folder), params).root)

    @property
    def head(self) -> int:
        """The accepted change that the next one builds on; 0 before the first."""
        return self._opened.changes.head()

    def submit(
        self, intent: Path | str, message: str, *, params: Params | None = None, base: Number | None = None
    ) -> Outcome:
        """Records an intent file. A change that fails a gate is returned as `rejected`, not raised."""
        given = None if base is None else str(base)
        return submitting.submit_file(self._opened, Path(intent), message, self._actor, params, base=given)

    def revert(self, change: Number, message: str = "") -> Outcome:
        """Takes a change back by recording a new one, and takes its edits out of the intent's files."""
        return submitting.revert(self._opened, str(change), self._actor, message)

    def rebase(self) -> tuple[str, ...]:
        """Merges others' changes into the intent's files. Returns the `file:line` of each marked conflict."""
        return submitting.rebase(self._opened).conflicts

    def changes(self, *, limit: int = 50, before: int | None = None) -> list[Change]:
        """Lists changes, newest first."""
        return self._opened.changes.page(limit, before)

    def build(self, change: Number) -> Build:
        """Reads what an accepted change built, as it was stored."""
        stored = self._opened.snapshot(str(change))
        return Build(stored.model, stored.gscs, stored.configs, stored.allocations.encode())

    def diff(self, change: Number) -> history.Diff:
        """Compares a change with its parent, at all four levels."""
        return history.diff(self._opened, str(change))

    def check(self, change: Number, engine: Engine) -> Report:
        """Runs an engine of the twin on a change, and records the result."""
        return checking.check(self._opened, str(change), [engine], self._actor).reports[engine]

    def plan(
        self,
        change: Number,
        target: str | None = None,
        *,
        repair: Collection[str] = (),
        adopt: Collection[str] = (),
        quarantine: Collection[str] = (),
        replace: Collection[str] = (),
    ) -> PlanView:
        """Plans from what `target` runs or, without one, from the change's parent."""
        decisions = Decisions(_names(repair), _names(adopt), _names(quarantine), replace=_names(replace))
        return rollouts.plan(self._opened, str(change), target, self._actor, decisions).view

    def approve(self, change: Number, target: str, plan: str) -> PlanView:
        """Approves the plan with that digest."""
        return self._session(target).approve(str(change), plan)

    def rollout(
        self, change: Number, target: str, *, plan: str = "", accept: Collection[str] = ()
    ) -> RolloutView:
        """Returns once the rollout has completed, rolled back, paused or been refused."""
        return self._session(target).roll_out(str(change), accept=_names(accept), plan=plan)

    def pause(self, target: str, *, plan: str = "", change: int | None = None) -> RolloutView:
        """Stops a rollout that any thread or process runs. With `plan` or `change`, only that one."""
        return self._session(target).pause(plan, change)

    def resume(
        self, target: str, *, plan: str = "", change: int | None = None, missing: Collection[str] = ()
    ) -> RolloutView:
        """Goes on with a paused rollout, or takes over from a controller that has died."""
        return self._session(target).resume(plan, change, missing=_names(missing))

    def abort(self, target: str, *, plan: str = "", change: int | None = None) -> RolloutView:
        """Takes every switch back to what it ran before the rollout."""
        return self._session(target).abort(plan, change)

    def status(self, target: str) -> Status:
        """Reads the switches, and says which version each runs."""
        return self._session(target).status()

    def _session(self, target: str) -> rollouts.Session:
        return rollouts.Session(self._opened, target, self._actor)


def _names(given: Collection[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)
