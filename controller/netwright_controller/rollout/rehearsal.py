"""Tries a plan without carrying it out: asks each switch for its diff, or runs it on a simulated copy."""

from collections.abc import Sequence
from contextlib import closing
from secrets import token_bytes

from msgspec.structs import replace

from netwright_compiler.base.errors import BadInput
from netwright_compiler.base.frozen import Frozen
from netwright_controller.changes import STREAM
from netwright_controller.deployments import read_records, write_records
from netwright_controller.deployments.events import Deployment
from netwright_controller.planning import ends_of, in_service
from netwright_controller.rollout import execute
from netwright_controller.rollout.context import RolloutContext
from netwright_controller.rollout.devices import Configs, Switches
from netwright_controller.rollout.execute import Fault, injecting
from netwright_controller.rollout.keys import Key
from netwright_controller.rollout.plans import FORMAT, Proposal, StoredPlan
from netwright_controller.rollout.status import RolloutView
from netwright_controller.rollout.technician import cables_of
from netwright_controller.store import MemoryStore, Record, Store
from netwright_controller.targets.rules import SIM
from netwright_controller.targets.sim import SimTarget
from netwright_twin.sim.fleet import Fleet
from netwright_vendors.api import secrets


class DryRun(Frozen, omit_defaults=False):
    diffs: dict[str, str]  # to the config that each switch ends on, with secrets masked
    errors: dict[str, str]


class Rehearsal(Frozen, omit_defaults=False):
    struck: tuple[str, ...]  # the faults, in words
    outcome: RolloutView


def dry_run(context: RolloutContext, stored: StoredPlan) -> DryRun:
    proposal = stored.proposal
    finals = proposal.plan.final_gscs()
    swapped = {old.switch for old in proposal.plan.swapped}
    former = {new: old for old, new in proposal.plan.renamed}
    with Switches(context, context.gscs_of(finals), former) as switches:

        def compare(switch: str) -> str:
            gsc, platform = switches.adapted(switch), switches.platform(switch)
            stored_config = context.config(proposal.configs[finals[switch]].config)
            if switches.is_absent(switch) or switch in swapped:
                return platform.diff(platform.bootstrap(gsc), stored_config).text
            return switches.compare(switch, secrets.resolve(stored_config, switches.secret))

        diffs, errors = switches.each("comparing", finals, compare)
    return DryRun(diffs, {switch: error.message for switch, error in errors.items()})


def rehearse(context: RolloutContext, stored: StoredPlan, faults: Sequence[Fault] = ()) -> Rehearsal:
    """Runs the plan's own waves on a fleet that lives in memory. It reaches no switch and records nothing."""
    for fault in faults:
        if fault.switch and fault.switch not in stored.proposal.switches:
            raise BadInput("unknown-switch", f"the plan does not write to {fault.switch}")
    fleet, store = Fleet(), _OverlayStore(context.store)
    rules, key = replace(SIM, batch=context.rules.batch), Key(token_bytes(32))
    stage = RolloutContext(store, SimTarget(fleet), rules, key, context.actor, context.folder)
    stage.gscs, stage.report, stage.interrupt = context.gscs, context.report, context.interrupt
    with closing(fleet):
        copy = _copy(stage, fleet, stored)
        with injecting(stage, faults) as struck:
            outcome = execute.start(stage, stage.journal(), copy)
    return Rehearsal(tuple(struck), replace(outcome, plan=stored.digest))


def _copy(stage: RolloutContext, fleet: Fleet, stored: StoredPlan) -> StoredPlan:
    """Brings the fleet to the plan's starting point, and returns a copy of the plan for that fleet."""
    store, proposal = stage.store, stored.proposal
    records = read_records(store, proposal.origin)
    stage.load_gscs([*proposal.configs, *(old.gsc for old in proposal.plan.swapped)])
    gscs = stage.gscs_of({name: record.runs.gsc for name, record in records.items()})
    fleet.install(gscs)
    switches = Switches(stage, gscs)
    for name, gsc in gscs.items():
        if in_service(gsc):
            fleet.load(gsc)
        digest, _ = switches.matcher.measure(switches.ask(name, lambda device: device.running()), gsc)
        runs = replace(records[name].runs, digest=digest, fingerprint="", form=switches.matcher.form(gsc))
        records[name] = replace(records[name], runs=runs)
    for old in proposal.plan.swapped:
        fleet.put_blank(stage.gscs[old.gsc])
        fleet.load(stage.gscs[old.gsc])
    _copy_failures(fleet, proposal)
    configs = Configs(switches, stage.changes.snapshot(proposal.change))
    copy = replace(
        proposal,
        format=FORMAT,
        target=stage.name,
        before=Deployment(proposal.before.change),
        origin=write_records(records, configs.parts),
        configs=configs.rendered({digest: stage.gscs[digest] for digest in proposal.configs}),
        plan=replace(proposal.plan, renamed=()),
    )
    for data in configs.parts.values():
        store.put(data)
    return StoredPlan(store.put(copy.encode()), copy)


def _copy_failures(fleet: Fleet, proposal: Proposal) -> None:
    """Apart from those that the plan's work mends: a cable may have been moved early, or a switch be dead."""
    old, new = cables_of(item for wave in proposal.plan.waves for item in wave.work)
    recabled = {end for run in (*old, *new) for end in ends_of(run)}
    for switch, port in proposal.failures.links - recabled:
        fleet.set_link(switch, port, up=False)
    for switch, key in proposal.failures.sessions:
        sessions = fleet.network.sessions(switch) if recabled else ()
        if recabled.isdisjoint((switch, each.port) for each in sessions if key in (each.address, each.port)):
            fleet.fail_session(switch, key)


class _OverlayStore(MemoryStore):
    """Sees another store's changes and artifacts, and keeps what is written to itself."""

    def __init__(self, under: Store) -> None:
        super().__init__(under.network)
        self._under = under

    def read(self, stream: str, after: int = 0, limit: int | None = None) -> list[Record]:
        return (
            self._under.read(stream, after, limit) if stream == STREAM else super().read(stream, after, limit)
        )

    def _load(self, digests: set[str]) -> dict[str, bytes]:
        own = super()._load(digests)
        return own if len(own) == len(digests) else own | self._under.get_many(digests - own.keys())
