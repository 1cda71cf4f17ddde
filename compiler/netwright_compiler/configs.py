"""Builds each switch's GSC from the features, and applies its lifecycle state."""

from collections.abc import Sequence

from msgspec.structs import replace

from netwright_compiler.drain import drain_ports, drain_switch
from netwright_compiler.features.feature import Context, Feature, Switch
from netwright_compiler.gsc import Gsc, Hardware, Level
from netwright_compiler.gsc.hardware import CageGroup, CageNames
from netwright_compiler.intent.hardware import Cages, HardwareModel

# Whatever is being provisioned has its sessions up, and carries no traffic yet.
_LEVELS: dict[str, Level] = {"warm": "warm", "drained": "drained", "provisioning": "drained"}


def hardware_of(name: str, model: HardwareModel) -> Hardware:
    groups = tuple(_cage_group(numbers, group) for numbers, group in model.numbered())
    first = groups[0]
    plain = len(groups) == 1 and not (first.connector or first.names)
    return Hardware(
        name,
        model.main_cages,
        first.speed,
        first.lanes,
        model.routes,
        first.breakout_lanes,
        () if plain else groups,
        model.height,
        model.chip,
        model.max_paths,
        model.buffer_mb * 1024,
    )


def _cage_group(numbers: range, group: Cages) -> CageGroup:
    lanes = tuple((*breakout, count) for breakout, count in sorted(group.breakout_lanes.items()))
    names = tuple(
        CageNames(platform, prefix, first, (last - first) // max(group.count - 1, 1), suffix)
        for platform, (prefix, first, last, suffix) in sorted(group.names.items())
    )
    return CageGroup(
        numbers.start, group.count, max(group.speeds), group.lane_count, group.connector or "", lanes, names
    )


def build_gscs(context: Context, features: Sequence[Feature]) -> dict[str, Gsc]:
    hardware = {name: hardware_of(name, model) for name, model in context.intent.document.hardware.items()}
    builders, gscs = [feature.build for feature in features], {}
    for device in context.topology.devices:
        if not device.present:
            continue
        switch, settings = Switch.of(device), device.settings
        for build in builders:
            build(switch)
        platform = context.platform or settings.platform
        switch.fields.update(hardware=hardware[settings.hardware], serial=settings.serial)
        # A release that was stated for one platform says nothing of another that takes its place.
        is_replaced = platform != settings.platform and "platform" in settings.given
        release = "" if is_replaced else settings.release
        gsc = Gsc(device.name, device.role_name, platform, release=release, **switch.fields)
        gscs[device.name] = _in_state(gsc, switch)
    return gscs


def _in_state(gsc: Gsc, switch: Switch) -> Gsc:
    idle = {end.port: end.state for end in switch.ends if end.state != "live"}
    tagged = (peer for end in switch.ends if end.children for peer in end.peers_in_place if peer.tag)
    idle |= {peer.interface: peer.state for peer in tagged if peer.state != "live"}
    for level in ("warm", "drained"):
        if ports := {name for name, state in idle.items() if _LEVELS[state] == level}:
            gsc = drain_ports(gsc, ports, level)
    state = switch.device.settings.state
    return gsc if state == "live" else replace(drain_switch(gsc, _LEVELS[state]), state=state)
