"""A plan with its waves and typed steps, and the request that the planner answers with one."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from netwright_compiler.base.errors import NetwrightError
from netwright_compiler.base.frozen import Frozen
from netwright_compiler.cabling import WorkItem
from netwright_compiler.gsc import Gsc
from netwright_compiler.model import Model
from netwright_vendors.api.platform import Impact

Action = Literal["bring-up", "warm", "drain", "change", "undrain", "remove"]
# With `routes`, a prefix is still served, and some switches no longer reach it.
# With `members`, hosts or external peers are taken out of a tenant.
OutageKind = Literal["hosts", "peers", "addresses", "routes", "members"]


class Step:
    """One thing to do to one switch. Each kind is a tagged struct, and is listed in `STEP_KINDS`.

    This base is no struct, so that stored steps are decoded through that table and not by a fixed union.
    """

    __slots__ = ()
    switch: str


class PushConfig(Frozen, Step, tag="push-config", tag_field="kind"):
    """Replaces the switch's config. After any other kind of step, it runs the config that it ran before."""

    switch: str
    gsc: str  # digest of the change's own GSC, or of a drained or partial variant


STEP_KINDS: dict[str, type[Step]] = {"push-config": PushConfig}


class Wave(Frozen):
    """Steps that may run at once. Each wave starts from the state that the one before it left."""

    action: Action
    steps: tuple[Step, ...]
    domain: str  # the failure domains that it touches, for people
    building: str = ""
    canary: bool = False
    together: bool = False  # it changes both ends of links, so its steps run as one batch
    links: tuple[tuple[str, str], ...] = ()  # (switch, port) of links that may flap or lose their session
    restarts: tuple[str, ...] = ()  # switches on which any session or port may go down
    outage: tuple[str, ...] = ()  # switches whose hosts lose the network meanwhile; needs consent
    checked: str = ""  # the states that the twin checked, for people
    # What people must do. A switch is replaced before the steps, and cables are checked after them.
    work: tuple[WorkItem, ...] = ()
    undo_work: tuple[WorkItem, ...] = ()  # the same, for when the wave is undone

    @property
    def switches(self) -> tuple[str, ...]:
        return tuple(step.switch for step in self.steps)

    @property
    def pushes(self) -> list[PushConfig]:
        return [step for step in self.steps if isinstance(step, PushConfig)]


class UndoGroup(Frozen):
    """Waves that are undone together or not at all: a drain, the changes under it, and the undrain."""

    first: int  # from 1
    last: int


class OldHardware(Frozen):
    switch: str
    gsc: str  # digest of what it runs until it is replaced


class Outage(Frozen):
    """What loses the network at one switch, from the `first` wave to the `last`."""

    switch: str
    hosts: tuple[str, ...]  # or whatever else `kind` says
    kind: OutageKind = "hosts"
    removed: bool = False  # they are no longer in the intent, so nothing brings them back
    first: int = 0  # from 1; plans of format 1 have 0, and list the outage only in their waves
    last: int = 0
    tenant: str = ""  # of `members`, and of `routes` to a tenant's hosts


class Plan(Frozen):
    waves: tuple[Wave, ...] = ()
    outages: tuple[Outage, ...] = ()
    renamed: tuple[tuple[str, str], ...] = ()  # (old name, new name); steps use the new one
    states_checked: int = 0
    swapped: tuple[OldHardware, ...] = ()
    undo_groups: tuple[UndoGroup, ...] = ()
    # So many waves come first that only take away, such as hosts out of tenants. They are undone only once
    # all the later ones are.
    withdrawals: int = 0

    def pushes(self) -> Iterator[PushConfig]:
        return (push for wave in self.waves for push in wave.pushes)

    def final_gscs(self) -> dict[str, str]:
        """The digest of the last GSC that is pushed to each switch."""
        return {push.switch: push.gsc for push in self.pushes()}

    def outages_in(self, number: int) -> list[Outage]:
        """Waves count from 1."""
        cut_off = self.waves[number - 1].outage if 0 < number <= len(self.waves) else ()
        return [o for o in self.outages if (o.first <= number <= o.last if o.first else o.switch in cut_off)]


@dataclass(frozen=True)
class Request:
    running: Mapping[str, Gsc]  # what each switch runs; a blank switch is left out
    wanted: Mapping[str, Gsc]
    model: Model  # of `wanted`
    impact: Callable[[Gsc, Gsc], Impact]  # of replacing the first with the second, as its platform sees it
    deployed: Model | None = None  # places the switches that the change removes
    rewrite: Mapping[str, Impact] = field(default_factory=dict)  # written even if the GSC is the same: drift
    quarantined: frozenset[str] = frozenset()  # count as failed, get no step, and are drained by neighbors
    swapped: frozenset[str] = frozenset()  # get other hardware, and only the new one is written to


@dataclass(frozen=True)
class Planned:
    plan: Plan
    gscs: Mapping[str, Gsc]  # by digest: all that the steps name
    start: Mapping[str, Gsc]  # `Request.running`, under the new names of renamed switches
    sampled_peers: int = 0  # overlapping external peers, if the waves were checked on a sample of them


class NoSafeOrder(NetwrightError):
    def __init__(self, message: str, *, help: str) -> None:
        super().__init__("no-safe-order", message, help=help)
