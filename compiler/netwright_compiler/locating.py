"""Records where in the intent each switch, link and setting was written, and finds those places again."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from netwright_compiler.base.sources import Location, Sources, link_key
from netwright_compiler.features import FEATURES
from netwright_compiler.features.feature import Context, Feature, Switch
from netwright_compiler.features.provenance import Entries, Named, SwitchSources, Variant, given
from netwright_compiler.gsc import Gsc
from netwright_compiler.intent.decoding import Section
from netwright_compiler.topology.parts import Device, Topology


def locate_value(gsc: Gsc, sources: Sources, path: str, item: str = "") -> Location | None:
    """The place of a value such as `bfd.multiplier`, or else of the closest entry around it.

    `item` says which of several peer groups, users, ports or lists is meant.
    """
    name, _, key = path.partition(".")
    own = SwitchSources(sources, gsc.name)
    for feature in FEATURES:
        if at := feature.locate(gsc, own, name, key, item):
            return at
    return own.setting(f"{path} {item}", f"{name} {item}", path) or sources.feature(gsc.name, name)


def provenance(gsc: Gsc, sources: Sources) -> Iterator[Named | Variant]:
    """Which entry of the intent each value of a GSC comes from."""
    own = SwitchSources(sources, gsc.name)
    yield Variant(own.setting("hostname"), replace(gsc, name=f"{gsc.name}x"))
    for feature in FEATURES:
        yield from feature.provenance(gsc, own)


def record_sources(
    context: Context, features: Sequence[Feature], gscs: Mapping[str, Gsc], requirements: Entries
) -> Sources:
    topology, entries = context.topology, dict(requirements)
    groups = {device: "/".join([*device.block.indices, device.group]) for device in topology.devices}
    for device, group in groups.items():
        entries.setdefault(f"group:{group}", device.at)
        entries[f"role:{device.role_name}"] = context.intent.places["roles", device.role_name]
        if device.settings is not device.defaults:
            entries[f"switch:{device.name}"] = device.settings.at
    entries |= _links(topology, groups) | _by_role(_settings(context, features, gscs))
    for feature in features:
        entries |= feature.record_network()
    return Sources(entries, {device.name: (group, device.role_name) for device, group in groups.items()})


def _links(topology: Topology, groups: Mapping[Device, str]) -> Entries:
    entries: Entries = {}
    places: dict[tuple[str, str, Section], None] = {}
    for near, far in topology.links:
        if near.overridden:
            entries[link_key(near.device.name, far.device.name)] = near.spec.at
        else:
            places[groups[near.device], groups[far.device], near.spec] = None
    for one, other, spec in places:
        entries.setdefault(link_key(one, other), spec.at)
    return entries


def _settings(
    context: Context, features: Sequence[Feature], gscs: Mapping[str, Gsc]
) -> dict[str, dict[str, Entries]]:
    """The places of each switch's settings, by role. Switches that are alike share one dictionary."""
    alike: dict[object, Entries] = {}
    roles: dict[str, dict[str, Entries]] = defaultdict(dict)
    for device in context.topology.devices:
        if gsc := gscs.get(device.name):
            kind = device.settings, device.specs, device.snippets, *(b.type for b in device.block.lineage())
            if kind not in alike:
                named_by = "name" if device.settings.name else "hostname"
                keys = {"hardware": "hardware", "hostname": named_by, "release": "release"}
                keys |= {} if context.platform else {"platform": "platform"}
                alike[kind], switch = given(device.settings, keys), Switch.of(device)
                for feature in features:
                    alike[kind] |= feature.record_switch(switch, gsc)
            roles[device.role_name][device.name] = alike[kind]
    return roles


def _by_role(roles: Mapping[str, Mapping[str, Entries]]) -> Entries:
    """Records once, for the role, the settings that most of its switches share."""
    entries: Entries = {}
    for role, switches in roles.items():
        commonest = Counter(map(id, switches.values())).most_common(1)[0][0]
        usual = next(found for found in switches.values() if id(found) == commonest)
        # A switch that lacks a setting would inherit the role's. That is harmless only where the key names
        # a peer group or a cable (after a space), because nothing asks a switch about one that it lacks.
        others = {id(found): found for found in switches.values()}.values()
        shared = {key: at for key, at in usual.items() if " " in key or all(key in each for each in others)}
        entries |= {f"role:{role}:{feature}": at for feature, at in shared.items()}
        for name, found in switches.items():
            if found is not usual or len(shared) < len(usual):
                entries |= {f"switch:{name}:{key}": at for key, at in found.items() if shared.get(key) != at}
    return entries
