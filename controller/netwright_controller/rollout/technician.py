"""The hardware that a work order is about: what is in place, and doing the work on `sim` and in the lab."""

from collections.abc import Collection, Iterable, Mapping

from msgspec.structs import replace

from netwright_compiler.base.diagnostics import suggest
from netwright_compiler.base.errors import BadInput
from netwright_compiler.cabling import Run, WorkItem, named_ends
from netwright_compiler.gsc import Gsc
from netwright_controller.deployments import Version, read_records
from netwright_controller.planning import End, ends_of
from netwright_controller.rollout.context import RolloutContext
from netwright_controller.rollout.devices import Switches
from netwright_controller.rollout.sequence import StepSequence
from netwright_controller.targets import Technician
from netwright_vendors.api import registry, secrets
from netwright_vendors.api.accepted import already_accepted
from netwright_vendors.api.platform import Config


def cables_of(items: Iterable[WorkItem]) -> tuple[list[Run], list[Run]]:
    """Those that the work takes out, and those that it puts in."""
    cables = [item for item in items if item.action != "replace"]
    return [item.before for item in cables if item.before], [item.after for item in cables if item.after]


def cables_named(names: Iterable[str], items: Iterable[WorkItem]) -> list[Run]:
    """Of the cables that the work puts in, each by one of its ends, as `SWITCH:PORT`."""
    known: dict[str, Run] = {}
    for run in cables_of(items)[1]:
        ends = (*(end.replace(" ", ":") for end in named_ends(run)), *map(":".join, ends_of(run)))
        known.update(dict.fromkeys((end.lower() for end in ends), run))
    found = []
    for name in names:
        if (cable := known.get(name.strip().lower())) is None:
            help = suggest(name.lower(), known) or "name one end of a cable in the order, as SWITCH:PORT"
            raise BadInput("unknown-cable", f"the rollout is not waiting for a cable in {name}", help=help)
        found.append(cable)
    return found


def old_switches_missing(
    context: RolloutContext, sequence: StepSequence, names: Collection[str]
) -> dict[str, str]:
    """Why each switch that is to be replaced is not known to be the old one, on its old config."""
    gscs = context.gscs_of({name: sequence.swapped[name] for name in names})
    versions = _old_versions(context, sequence, names)
    context.load_gscs(version.gsc for version in versions.values())
    with Switches(context, gscs, sequence.former) as switches:

        def is_back(name: str) -> bool:
            config = switches.ask(name, lambda device: switches.read(name, device)).config
            if name in versions:
                return switches.matcher.runs(config, versions[name])
            wanted = _rendered(context, gscs[name])
            return len({switches.matcher.measure(each, gscs[name])[0] for each in (config, wanted)}) == 1

        found, errors = switches.each("reading", names, is_back)
    others = {name: f"{name} does not run the old switch's config" for name in found if not found[name]}
    return others | {name: error.message for name, error in errors.items()}


def prepare(context: RolloutContext, sequence: StepSequence, finals: Mapping[str, Gsc]) -> None:
    """Has the target add its switches and cables, apart from those that a work order is to bring."""
    target, progress, is_manual = context.target, sequence.progress, context.rules.hands == "manual"
    old, new = cables_of(item for wave in sequence.waves.values() for item in wave.work)
    taken = {end for run in old for end in ends_of(run)}
    linked = {frozenset((run.a, run.b)) for run in old}
    later: set[End] = set()
    for run in (run for run in new if run.b in sequence.versions):
        if is_manual or frozenset((run.a, run.b)) in linked or not taken.isdisjoint(ends_of(run)):
            later.update(ends_of(run))
    gscs = dict(finals)
    for name in {name for name, _ in later}.intersection(gscs):
        ports = (replace(port, peer="") if (name, port.name) in later else port for port in gscs[name].ports)
        gscs[name] = replace(gscs[name], ports=tuple(ports))
    target.prepare(gscs, dict(sequence.proposal.plan.renamed))
    if isinstance(target, Technician) and not (progress.touched or progress.ordered):
        target.hold_cables(old if is_manual else (), new if is_manual else ())


def swap(context: RolloutContext, sequence: StepSequence, names: Collection[str], *, back: bool) -> None:
    """Puts in blank switches or, going back, the old ones."""
    target, versions = _technician(context), _old_versions(context, sequence, names if back else ())
    for name, gsc in _end_state(context, sequence, names, back=back).items():
        stored = versions[name].config if name in versions else ""
        config = (context.config(stored) if stored else _rendered(context, gsc)) if back else None
        target.swap(gsc, config and secrets.resolve(config, context.target.secret))


def recable(
    context: RolloutContext, sequence: StepSequence, wave: int, *, back: bool, skipped: Collection[Run] = ()
) -> None:
    old, new = cables_of(sequence.work(wave, back=back))
    switches = {name for run in new for name in (run.a, run.b)}.intersection(sequence.versions)
    gscs = _end_state(context, sequence, switches, back=back)
    _technician(context).recable(old, [run for run in new if run not in skipped], gscs)


def _technician(context: RolloutContext) -> Technician:
    if not isinstance(context.target, Technician):
        help = f"carry out `netwright work-order --target {context.name}`, and resume"
        raise BadInput("usage", f"only people can recable {context.name}", help=help)
    return context.target


def _end_state(
    context: RolloutContext, sequence: StepSequence, names: Iterable[str], *, back: bool
) -> dict[str, Gsc]:
    first = {name: sequence.swapped.get(name, sequence.versions[name][0].gsc) for name in names}
    return context.gscs_of(first if back else {name: sequence.versions[name][-1].gsc for name in first})


def _old_versions(
    context: RolloutContext, sequence: StepSequence, names: Collection[str]
) -> dict[str, Version]:
    """A rehearsal has no records."""
    records = read_records(context.store, sequence.progress.started.before.switches) if names else {}
    return {name: records[old].runs for name in names if (old := sequence.former.get(name, name)) in records}


def _rendered(context: RolloutContext, gsc: Gsc) -> Config:
    adapted = context.target.adapt(gsc)
    with already_accepted():
        return registry.platform(adapted.platform).render(adapted)
