"""The finished network as a `Model`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from msgspec.structs import replace

from netwright_compiler import model
from netwright_compiler.allocation.addresses import AddressPlan
from netwright_compiler.configs import hardware_of
from netwright_compiler.features.roce import lossless_mtu
from netwright_compiler.gsc import Acl, Gsc
from netwright_compiler.intent.sections import Document
from netwright_compiler.topology.parts import Device, End, Topology

_JUMBO = 9000  # what hosts use where switches allow 9100 or more


def build_model(
    topology: Topology, document: Document, plan: AddressPlan, platform: str | None
) -> model.Model:
    devices = topology.devices
    media = {end.cable.medium for device in devices for end in device.ends if end.cable}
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
                    "external" if end.external else "management" if end.managed else "host",
                    end.addresses,
                    end.peer_addresses,
                    end.cable,
                    end.split,
                    end.state,
                    end.attach.bond if end.attach else "",
                    end.memberships,
                    not (end.in_underlay or end.memberships),
                    tuple(map(_external_peer, end.children)),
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
        hosts=tuple(_hosts(topology)),
        copper=tuple(sorted(name for name in media if document.media[name].is_copper)),
    )


def with_host_mtus(
    built: model.Model, topology: Topology, document: Document, gscs: Mapping[str, Gsc]
) -> model.Model:
    """No port gives the MTU of hosts that are not named, so their switch does, up to a jumbo frame's."""
    sizes = {
        device.name: min(device.settings.mtu, lossless_mtu(device.settings, document), _JUMBO)
        for device in topology.devices
        if device.services and not device.has_hosts
    }
    largest = max(sizes.values(), default=0)
    ports = (port for gsc in gscs.values() for port in gsc.ports)
    if not sizes or not any(port.mtu < largest and port.kind == "network" for port in ports):
        return built
    switches = (replace(each, host_mtu=sizes.get(each.name, 0)) for each in built.switches)
    return replace(built, switches=tuple(switches))


def with_filters(
    built: model.Model, acls: Mapping[str, Acl], filters: Mapping[str, tuple[model.Filter, ...]]
) -> model.Model:
    if not (acls or filters):
        return built
    switches = (replace(each, filters=filters.get(each.name, ())) for each in built.switches)
    return replace(built, switches=tuple(switches), acls=tuple(acls.values()))


def _hosts(topology: Topology) -> Iterator[model.Host]:
    """One whose cables `links` has all removed is no part of the network."""
    listed = [each for each in topology.servers.values() if each.position or each.has_own_name]
    cabled = {end.peer for end in topology.attachments if end.attach} if listed else ()
    return (model.Host(each.name, each.path, each.position) for each in listed if each.name in cabled)


def _external_peer(end: End) -> model.ExternalPeer:
    assert end.external
    asn, tenant = end.external.asn, end.external.tenant
    return model.ExternalPeer(end.entry, asn, end.addresses, end.peer_addresses, end.tag, tenant, end.state)


def _switch(device: Device, platform: str | None) -> model.Switch:
    nics = [end for end in device.ends if end.attach] if device.has_hosts else []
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
        vxlan_guard=device.settings.vxlan_guard,
        position=device.position,
    )


def _prefixes(device: Device) -> Iterator[model.Prefix]:
    kinds: dict[Literal["loopback", "service", "virtual", "aggregate"], Sequence[str]] = {
        "loopback": device.loopbacks,
        "service": device.services,
        "virtual": device.virtual_ips,
        "aggregate": (*device.aggregates, *device.announced) if "bgp" in device.protocols else (),
    }
    return (
        model.Prefix(prefix, kind, device.name) for kind, prefixes in kinds.items() for prefix in prefixes
    )
