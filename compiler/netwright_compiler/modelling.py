"""The finished network as a `Model`, and the places in the intent that it came from."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from netwright_compiler import model
from netwright_compiler.addressing.addresses import AddressPlan
from netwright_compiler.configs import Configs, hardware_of
from netwright_compiler.language.decoding import Section
from netwright_compiler.language.intent import Intent
from netwright_compiler.language.sections import Document, Override
from netwright_compiler.routing.policies import Policies
from netwright_compiler.sources import Location, Sources, link_key
from netwright_compiler.topology.parts import Device, Topology

_SESSION_FEATURES = {"bfd": "bfd", "password": "bgp-password", "allow_own_as": "allow-own-as"}
_ROUTING_FEATURES = {"unnumbered": "unnumbered", "dotted": "dotted-asn", "protocol": "openr"}
_SWITCH_FEATURES = {"vlan": "vlan", "dhcp_relays": "dhcp-relay", "roce": "roce", "unmanaged": "unmanaged"}
_SWITCH_FEATURES |= {"port_map": "breakout"}
_MANAGEMENT_FEATURES = {"vrf": "management-vrf", "allow": "management-acl", "domain": "dns", "aaa": "tacacs"}
_MANAGEMENT_FEATURES |= {name: name for name in ("users", "ntp", "dns", "syslog", "snmp", "lldp")}


def build_model(
    topology: Topology, document: Document, plan: AddressPlan, platform: str | None
) -> model.Model:
    devices = topology.devices
    return model.Model(
        network=document.network,
        blocks=tuple(
            model.Block(block.path, block.kind, block.parent.path if block.parent else None, block.building)
            for block in topology.blocks
        ),
        switches=tuple(_switch(device, platform) for device in devices),
        links=tuple(
            [
                model.Link(
                    a.device.name,
                    a.port,
                    b.device.name,
                    b.port,
                    a.speed,
                    a.ordinal,
                    a.addresses,
                    b.addresses,
                    a.state,
                    a.cable,
                    a.split,
                    b.split,
                )
                for a, b in topology.links
            ]
        ),
        attachments=tuple(
            [
                model.Attachment(
                    end.device.name,
                    end.port,
                    end.peer,
                    end.peer_port,
                    end.speed,
                    "external" if end.external else "host",
                    end.addresses,
                    end.peer_addresses,
                    end.cable,
                    end.split,
                    end.state,
                )
                for end in topology.attachments
            ]
        ),
        prefixes=tuple(prefix for device in devices if device.present for prefix in _prefixes(device)),
        tiers=tuple(sorted({(device.role_name, device.role.tier) for device in devices})),
        detours=document.community_lists["backup"],
        retired=tuple(map(str, document.retired)),
        hardware=tuple(
            hardware_of(name, document.hardware[name])
            for name in sorted({d.settings.hardware for d in devices})
        ),
        pools=tuple(map(str, plan.pools)),
        connected=tuple(sorted({peer.network for peer in document.external.values()} - {""})),
    )


def _switch(device: Device, platform: str | None) -> model.Switch:
    nics = [end for end in device.ends if end.faces == "hosts"] if device.has_hosts else []
    return model.Switch(
        device.name,
        device.path,
        device.block.path,
        device.role_name,
        platform or device.settings.platform,
        device.settings.hardware,
        device.settings.state,
        device.asn,
        device.loopbacks,
        device.building,
        len({end.peer for end in nics}),
        sum([end.gpu for end in nics]),
    )


def _prefixes(device: Device) -> Iterator[model.Prefix]:
    kinds: dict[Literal["loopback", "service", "virtual", "aggregate"], Sequence[str]] = {
        "loopback": device.loopbacks,
        "service": device.services,
        "virtual": device.virtual_ips,
        "aggregate": device.aggregates if "bgp" in device.protocols else (),
    }
    return (
        model.Prefix(prefix, kind, device.name) for kind, prefixes in kinds.items() for prefix in prefixes
    )


def locate(
    topology: Topology,
    intent: Intent,
    policies: Policies,
    configs: Configs,
    requirements: Mapping[str, Location],
) -> Sources:
    document = intent.document
    entries = dict(requirements)
    groups = {device: "/".join([*device.block.indices, device.group]) for device in topology.devices}
    seen: set[str] = set()
    for device, group in groups.items():
        if group not in seen:
            seen.add(group)
            entries[f"group:{group}"] = device.at
            entries |= _role_features(device, intent)
        if device.settings is not device.defaults:
            entries |= _own_features(device, entries)
        for snippet, _ in configs.snippets.get(device, ()):
            entries.setdefault(f"switch:{device.name}:snippets", snippet.at)
    places: dict[tuple[str, str, Section], None] = {}
    for near, far in topology.links:
        if near.overridden:
            entries[link_key(near.device.name, far.device.name)] = near.spec.at
        else:
            places[groups[near.device], groups[far.device], near.spec] = None
    for one, other, spec in places:
        entries.setdefault(link_key(one, other), spec.at)
    for name, terms in policies.terms.items():
        for copy in {name, *(policies.for_peer(name, peer) for peer in document.external)}:
            entries[f"policy:{copy}"] = intent.places["policies", name]
            entries |= {f"term:{copy}:{label}": term.at for label, term in terms.items()}
    entries |= _features("network", document.routing, _SESSION_FEATURES | _ROUTING_FEATURES)
    for name in document.as_path_lists:
        entries.setdefault("network:as-path-lists", intent.places["as_path_lists", name])
    return Sources(entries, {device.name: (group, device.role_name) for device, group in groups.items()})


def _features(scope: str, section: Section, features: Mapping[str, str]) -> dict[str, Location]:
    return {
        f"{scope}:{feature}": section.where(key) for key, feature in features.items() if key in section.given
    }


def _settings_features(scope: str, settings: Override) -> dict[str, Location]:
    found = _features(scope, settings, _SWITCH_FEATURES) | _features(
        scope, settings.management, _MANAGEMENT_FEATURES
    )
    for feature, same_line in (("radius", "tacacs"), ("roce-headroom", "roce")):
        if at := found.get(f"{scope}:{same_line}"):
            found[f"{scope}:{feature}"] = at
    return found


def _role_features(device: Device, intent: Intent) -> dict[str, Location]:
    scope = f"role:{device.role_name}"
    found = {scope: intent.places["roles", device.role_name]} | _features(scope, device.role, {"dsf": "dsf"})
    found |= _settings_features(scope, device.defaults)
    for peering in intent.document.peerings:
        if device.role_name in peering.between:
            found |= _features(scope, peering, _SESSION_FEATURES)
    for spec in {end.spec: None for end in device.ends if end.far}:
        found |= _features(scope, spec, _ROUTING_FEATURES)
    for block in device.block.lineage():
        found |= _features(scope, block.type, {"confederation": "confederation", "aggregate": "aggregates"})
    return found


def _own_features(device: Device, entries: Mapping[str, Location]) -> dict[str, Location]:
    """Only those that differ from its role's."""
    scope = f"switch:{device.name}"
    return {scope: device.settings.at} | {
        key: at
        for key, at in _settings_features(scope, device.settings).items()
        if entries.get(key.replace(scope, f"role:{device.role_name}")) != at
    }
