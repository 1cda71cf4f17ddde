"""Lays the entries of `overrides` over the switches and blocks that they select."""

import dataclasses

from netwright_compiler.base.diagnostics import Problems
from netwright_compiler.base.sources import Location
from netwright_compiler.intent.decoding import overlaid
from netwright_compiler.intent.intent import Intent
from netwright_compiler.intent.sections import Override
from netwright_compiler.intent.values import SHARED_PREFIX_HELP
from netwright_compiler.topology.parts import Block, Device, Topology
from netwright_compiler.topology.selectors import Selectors, specificity

_OF_ONE_SWITCH = ("name", "serial", "loopbacks", "services")
_PLACES = ("building", "row", "rack")
_LONGEST_HOSTNAME = 63


def templates_of(intent: Intent, topology: Topology, selectors: Selectors) -> dict[Device, Override]:
    """For each switch that is named by a template, the settings that give it."""
    found = {device: device.defaults for device in topology.devices if device.defaults.hostname}
    templates = [each for each in intent.overrides if each[1].hostname and not each[1].name]
    if not (found or templates):
        return found
    pinned = []
    for text, override, at in intent.overrides:
        if override.name and selectors.selects(text, topology.root):
            for device in selectors.devices(text, at)[:1]:
                selectors.by_name[override.name] = device
                pinned.append(device)
    selected = [(text, override, selectors.devices(text, at)) for text, override, at in templates]
    for _, override, devices in sorted(selected, key=lambda each: _precedence(each[0], each[2], selectors)):
        found |= dict.fromkeys(devices, override)
    for device in pinned:
        found.pop(device, None)
    return found


def apply_overrides(intent: Intent, topology: Topology, selectors: Selectors, problems: Problems) -> None:
    _apply(intent, selectors, problems)
    _check_switches(topology, problems)
    selectors.by_name |= {device.name: device for device in topology.devices}


def _precedence(text: str, devices: list[Device], selectors: Selectors) -> tuple[bool, tuple[int, int]]:
    is_named = len(devices) == 1 and (text == devices[0].path or text in selectors.by_name)
    return is_named, specificity(text)


def _apply(intent: Intent, selectors: Selectors, problems: Problems) -> None:
    # Names first: any other entry may select a switch by its pinned name.
    for text, override, at in intent.overrides:
        if override.name and (named := selectors.devices(text, at)):
            selectors.by_name[override.name] = named[0]
    selected = [(text, override, at, selectors.devices(text, at)) for text, override, at in intent.overrides]

    selected.sort(key=lambda entry: _precedence(entry[0], entry[3], selectors))
    pinned: dict[tuple[Device, str], Override] = {}
    for text, override, at, devices in selected:
        _apply_to_blocks(text, override, at, selectors, problems)
        own = [key for key in _OF_ONE_SWITCH if key in override.given]
        own += ["management.addresses"] if override.management.addresses else []
        if own and len(devices) > 1:
            message = f"`{own[0]}` belongs to one switch, and `{text}` selects {len(devices)}"
            help = f"name one switch, such as {devices[0].path}"
            help += f"; {SHARED_PREFIX_HELP}" if own[0] == "services" else ""
            problems.add("bad-pin", message, at, help)
            continue
        if _precedence(text, devices, selectors)[0]:
            own += ["asn"] if isinstance(override.asn, int) else []
            own += [key for key in ("hardware", "platform") if key in override.given]
        for key in own if devices else ():
            first = pinned.setdefault((devices[0], key), override)
            if _pin(first, key) != _pin(override, key):
                message = f"`{key}` of {devices[0].path} is pinned to two values"
                help = f"keep this one, or the one at {first.at}"
                problems.add_unless_excused("bad-pin", message, at, help)
        shared = {each: overlaid(each, override) for each in {device.settings for device in devices}}
        for device in devices:
            device.settings = shared[device.settings]
            device.name = device.settings.name or device.name


def _pin(override: Override, key: str) -> object:
    return override.management.addresses if "." in key else getattr(override, key)


def _apply_to_blocks(
    text: str, override: Override, at: Location, selectors: Selectors, problems: Problems
) -> None:
    if places := tuple(key for key in _PLACES if key in override.given):
        for block in selectors.blocks(text):
            _place(block, dataclasses.replace(override, given=places))
    if not (override.with_ or override.confederation or override.ranges):
        return
    blocks = selectors.blocks(text)
    if not blocks and selectors.devices(text, at):
        message = f"`with`, `ranges` and `confederation` apply to blocks, and `{text}` is no block's path"
        problems.add("bad-pin", message, at, "select a block, such as pod2")
    if len(blocks) > 1 and (override.ranges or override.confederation):
        message = f"a pin belongs to one block, and `{text}` selects {len(blocks)}"
        problems.add("bad-pin", message, at, f"name one block, such as {blocks[0].path}")
    for block in blocks:
        block.pinned_ranges += [
            (prefix, override.where("ranges", n)) for n, prefix in enumerate(override.ranges)
        ]
    for block in blocks if override.confederation else ():
        if block.confederation is not block:
            help = "give its kind of block `confederation: true`"
            problems.add("bad-pin", f"{block.path} is not a confederation", at, help)
        if block.pinned_asn and block.pinned_asn[0] != override.confederation:
            message = f"`confederation` of {block.path} is pinned to two values"
            help = f"keep this one, or the one at {block.pinned_asn[1]}"
            problems.add_unless_excused("bad-pin", message, at, help)
        block.pinned_asn = override.confederation or 0, override.where("confederation")


def _place(block: Block, override: Override) -> None:
    block.placing = overlaid(block.placing, override)
    for child in block.children():
        _place(child, override)


def _check_switches(topology: Topology, problems: Problems) -> None:
    serials: dict[str, Device] = {}
    for device in topology.devices:
        settings = device.settings
        if settings.serial and (other := serials.setdefault(settings.serial.upper(), device)) is not device:
            message = f"{other.path} and {device.path} both have the serial {settings.serial}"
            problems.add_unless_excused("duplicate-name", message, settings.where("serial"), "correct one")
        if len(device.name) > _LONGEST_HOSTNAME:
            message = f"the hostname {device.name} is over {_LONGEST_HOSTNAME} characters"
            problems.add("limit", message, device.at, "shorten the groups' names, or pin a `name`")
        if not settings.hardware:
            help = "give the role a model, such as `hardware: sw-32x100g`"
            message = f"the role `{device.role_name}` has no hardware"
            problems.add("missing-key", message, device.role.at, help)
