"""Reads switches, and finds for each one which of the configs on record it runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from netwright_controller.deployments import SwitchRecord, Version
from netwright_controller.rollout.devices.counters import LosslessTotals, has_lossless_ports, read_lossless
from netwright_controller.rollout.devices.switches import Switches
from netwright_vendors.api.device import Device
from netwright_vendors.api.platform import Config
from netwright_vendors.api.port_names import port_names


@dataclass(repr=False)
class Finding:
    match: int | None = None  # index of the version that it runs, among those expected
    error: str = ""  # why it could not be read
    blank: bool = False  # it has management config only, or the target has yet to add it
    digest: str = ""
    fingerprint: str = ""
    config: Config | None = None  # secrets included; kept only if it is not one that Netwright wrote
    unsaved: bool = False
    pending: str = ""  # the name of a commit whose timer is running
    ports_up: tuple[str, ...] = ()
    lossless: LosslessTotals | None = None


def on_record(record: SwitchRecord | None) -> list[Version]:
    """Every version that the switch may be running. The one that it should run comes first."""
    if record is None:
        return []
    return [record.runs, *reversed(record.unfinished_steps), *filter(None, [record.previous])]


def is_blank(record: SwitchRecord | None, found: Finding) -> bool:
    """A switch that was recorded as blank stays so, even if a later release would bootstrap it otherwise."""
    return found.blank or (record is not None and record.kind == "blank" and found.match == 0)


def inspect(
    switches: Switches,
    versions: Mapping[str, Sequence[Version]],
    *,
    ports: bool = False,
    lossless: bool = False,
) -> dict[str, Finding]:
    context = switches.context
    context.load_gscs(version.gsc for each in versions.values() for version in each)

    def find(switch: str) -> Finding:
        if switches.is_absent(switch):
            return Finding(blank=True)
        return switches.ask(switch, partial(_examine, switches, switch, versions[switch], ports, lossless))

    found, errors = switches.each("reading", versions, find)
    return {switch: found.get(switch) or Finding(error=errors[switch].message) for switch in versions}


def _examine(
    switches: Switches, switch: str, versions: Sequence[Version], ports: bool, lossless: bool, device: Device
) -> Finding:
    reading = switches.read(switch, device)
    config, gsc, platform = reading.config, switches.gsc(switch), switches.platform(switch)
    context, matcher = switches.context, switches.matcher
    finding = Finding(
        pending=reading.pending.name if reading.pending else "",
        unsaved=not switches.is_saved(switch, device, config),
    )
    for index, version in enumerate(versions):
        taken_for = context.gscs[version.gsc]
        if context.target.adapt(taken_for).platform == platform.name and matcher.runs(config, version):
            finding.match, gsc = index, taken_for
            break
    finding.digest, finding.fingerprint = matcher.measure(config, gsc)
    if finding.match is None or not versions[finding.match].config:
        finding.config = config
        switches.conceal(platform.secret_values(config))
        finding.blank = matcher.is_blank(config, switches.gsc(switch))
    if ports and not finding.blank:
        finding.ports_up = switches.ports_up(switch, device)
    if lossless and not finding.blank and has_lossless_ports(gsc):
        names = {theirs: ours for ours, theirs in port_names(gsc, platform.name).items()}
        finding.lossless = read_lossless(device, gsc, names)
    return finding
