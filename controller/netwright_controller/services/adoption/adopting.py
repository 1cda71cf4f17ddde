"""Brings switches that already run under management. It reads them, and writes to none."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from netwright_compiler.base.diagnostics import IntentError
from netwright_compiler.base.errors import BadInput, NetwrightError
from netwright_compiler.base.frozen import Frozen
from netwright_compiler.base.listing import some
from netwright_compiler.gsc import Gsc
from netwright_compiler.intent import reader
from netwright_compiler.intent.inputs import Inputs, inputs_of, load_inputs
from netwright_compiler.pipeline import Compiled
from netwright_controller.base.files import replace_file
from netwright_controller.changes import Snapshot
from netwright_controller.changes.build.adoption_guards import INDEX
from netwright_controller.deployments import deployment, read_records
from netwright_controller.inventory import select
from netwright_controller.rollout import RolloutContext, Switches, record_baseline
from netwright_controller.services.adoption import pin_files, pins, tenants
from netwright_controller.workspace import Workspace
from netwright_controller.workspace.drafting import on_head
from netwright_vendors.api import registry
from netwright_vendors.api.device import Device, DeviceError
from netwright_vendors.api.survey import Surveyor

_SHOWN = 5


class Adoption(Frozen, omit_defaults=False):
    target: str
    adopted: tuple[str, ...]
    managed: tuple[str, ...]  # left out, because Netwright wrote their config
    unadopted: tuple[str, ...]  # the network's other switches that have no record on this target
    cables: int  # that were pinned
    written: tuple[str, ...]
    unguarded: bool  # whether the index has `displace` or `retired`, which hold for one change
    notes: tuple[str, ...]  # what the pins could not capture


def adopt(
    workspace: Workspace, context: RolloutContext, patterns: Sequence[str] = (), intent: Path | None = None
) -> Adoption:
    """Writes pins to the intent's files, for the operator to review and submit. An error writes nothing."""
    head = workspace.changes.latest()
    intent = intent or workspace.root / head.inputs.main
    inputs = load_inputs(intent, head.inputs.params)
    planned = on_head(head, inputs)
    chosen = [
        name for name in select(planned.model, patterns) if patterns or context.target.has(planned.gscs[name])
    ]
    records = read_records(context.store, deployment(context.store, context.name).switches)
    managed = [name for name in chosen if name in records and records[name].runs.config]
    chosen = [name for name in chosen if name not in managed]
    if not chosen:
        cause = (
            "Netwright manages them already"
            if managed
            else f"{context.name} has none of the intent's switches"
        )
        raise BadInput("nothing-to-adopt", f"there is nothing to adopt: {cause}")

    seen, notes = _read(context, planned, chosen)
    found = pins.derive(
        planned.model, {name: context.target.adapt(gsc) for name, gsc in planned.gscs.items()}, seen
    )
    paths = {name: intent.parent / name for name in (pin_files.SWITCHES, pin_files.CABLES)}
    old = {name: reader.decode(name, path.read_bytes()) for name, path in paths.items() if path.exists()}
    files, pinned = _with_pins(inputs, pin_files.tables(old, found, seen), head)
    _refuse_to_move(planned, pinned, [name for name, each in records.items() if each.runs.config])
    notes += found.notes
    for name, each in seen.items():
        gsc = context.target.adapt(pinned.gscs[name])
        platform = registry.platform(gsc.platform)
        rendered = platform.render(gsc)
        if each.survey and isinstance(platform, Surveyor):
            notes += pins.differences(name, each.survey, platform.survey(rendered))

    adopted = record_baseline(context, {name: pinned.gscs[name] for name in chosen})
    written = [name for name, text in files.items() if text != {**inputs.files, **old}.get(name)]
    for name in written:  # the intent comes last, so that it never names a file which is not there
        path = intent.parent / name
        windows = path.exists() and b"\r" in path.read_bytes()
        replace_file(path, files[name].replace("\n", "\r\n") if windows else files[name])
    others = tuple(name for name in pinned.gscs if name not in records and name not in seen)
    unguarded = files[INDEX] != pin_files.index({}, (), displace=False)
    return Adoption(
        context.name,
        adopted,
        tuple(managed),
        others,
        len(found.cables),
        tuple(written),
        unguarded,
        tuple(notes),
    )


def _read(
    context: RolloutContext, planned: Compiled, chosen: Sequence[str]
) -> tuple[dict[str, pins.Discovered], list[str]]:
    notes: list[str] = []

    def look(name: str, device: Device) -> pins.Discovered:
        config, platform, survey = switches.read(name, device).config, switches.platform(name), None
        switches.matcher.measure(config, planned.gscs[name])
        switches.conceal(platform.secret_values(config))
        if found := list(tenants.undeclared(device, platform, config, switches.adapted(name))):
            raise NetwrightError(
                "not-adoptable",
                f"{name} has {some(found)}, which the intent does not give it",
                help="nothing was adopted; declare its tenants and bonds with the numbers that they have, "
                "or list their sections under `unmanaged`",
            )
        if isinstance(platform, Surveyor):
            survey = platform.survey(config)
            # A lab gives its switches management addresses of its own, which are no part of the network.
            if switches.adapted(name).management != planned.gscs[name].management:
                survey = replace(survey, management=())
        else:
            notes.append(f"{name}: only cables are pinned on {platform.name}; pin its numbers by hand")
        try:
            heard = device.lldp()
        except DeviceError as error:
            if error.failure != "unsupported":
                raise
            heard = {}
            notes.append(f"{name}: it has no LLDP, so its cables are known only from their other ends")
        return pins.Discovered(device.identity().serial, survey, heard)

    with Switches(context, {name: planned.gscs[name] for name in chosen}) as switches:
        seen, errors = switches.each(
            "reading", chosen, lambda n: switches.ask(n, lambda device: look(n, device))
        )
    if errors:
        first = next(iter(errors.values()))
        listed = some([error.message for error in errors.values()], "\n  ", _SHOWN)
        raise NetwrightError(
            first.code, listed, help=first.help or "nothing was adopted; mend that, or leave them out"
        )
    return seen, sorted(notes)


def _with_pins(inputs: Inputs, tables: Mapping[str, str], head: Snapshot) -> tuple[dict[str, str], Compiled]:
    """`displace` turns a guard off, so it is written only if the pins do not compile without it."""
    intent = pin_files.importing_index(inputs.files[inputs.main])

    def files(retired: Sequence[str] = ()) -> dict[str, str]:
        return {**tables, INDEX: pin_files.index(tables, retired, displace=displace), inputs.main: intent}

    def compiled() -> Compiled:
        pinned = inputs_of(inputs.own_files() | files(), inputs.params, main=inputs.main)
        return on_head(head, pinned)

    displace = False
    try:
        pinned = compiled()
    except IntentError:
        displace = True
        pinned = compiled()
    gone = set(head.model.prefixes) - set(pinned.model.prefixes)
    return files(sorted({each.prefix for each in gone if each.switch in pinned.gscs})), pinned


def _refuse_to_move(planned: Compiled, pinned: Compiled, managed: Sequence[str]) -> None:
    """Adoption may change a managed switch's links, but never its own addresses or AS number."""
    for name in managed:
        was, now = planned.gscs.get(name), pinned.gscs.get(name)
        if was and now and _own_numbers(was) != _own_numbers(now):
            raise NetwrightError(
                "pin-conflict",
                f"an adopted switch uses an address or an AS number that {name} has been given",
                help=f"nothing was adopted; pin other values for {name} and roll that out first",
            )


def _own_numbers(gsc: Gsc) -> tuple[object, ...]:
    return gsc.loopbacks, gsc.services, gsc.management.addresses, gsc.bgp.asn if gsc.bgp else 0
