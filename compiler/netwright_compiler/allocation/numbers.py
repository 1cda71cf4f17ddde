"""AS numbers, and the ids of a scheduled fabric."""

from collections import defaultdict

from netwright_compiler.allocation.pools import Allocator, Claim, Pool
from netwright_compiler.allocation.spans import Numbers
from netwright_compiler.intent.sections import Document
from netwright_compiler.topology.parts import Block, Device, Topology

_IDS_A_SWITCH = 4  # An ASIC takes one switch id for each of its cores.
_SPARE_SYSTEM_PORTS = 64


def assign_asns(topology: Topology, document: Document, allocator: Allocator) -> None:
    """Each confederation draws its members' numbers from the same pool, so that pods are alike inside."""
    members: dict[Block | None, list[Device]] = defaultdict(list, {None: []})
    for device in topology.devices:
        if "bgp" in device.protocols:
            members[device.block.confederation].append(device)
    identifiers = {block: Claim(block.holder, "confederation", topology.root) for block in members if block}
    for block, claim in identifiers.items():
        if block.pinned_asn:
            claim.value, claim.pin = block.pinned_asn
    external = [
        Claim(name, "", topology.root, pin=peer.where(key), value=asn)
        for name, peer in document.external.items()
        for key, asn in (("asn", peer.asn), ("local_as", peer.local_as))
        if asn
    ]
    for confederation, devices in members.items():
        home = confederation or topology.root
        claims: dict[tuple[str, str], Claim] = {}
        chosen = [
            claims.setdefault((c.holder, c.key), c) for c in (_claim(device, home) for device in devices)
        ]
        setting = "member_asns" if confederation else "asns"
        first, last = getattr(document.routing, setting)
        at = document.routing.where(setting) if document.routing.given else None
        table, help = "member-asn" if confederation else "asn", f"widen `routing.{setting}`"
        pool = Pool(table, "AS numbers", Numbers(), [(first, last + 1)], [home], at, help, allocator)
        pool.allocate([*(() if confederation else identifiers.values()), *claims.values()], external)
        for device, claim in zip(devices, chosen, strict=True):
            device.asn = claim.value
    for block, claim in identifiers.items():
        block.asn = claim.value


def _claim(device: Device, home: Block) -> Claim:
    scheme = device.settings.asn
    if isinstance(scheme, int):
        return Claim(device.path, "", home, pin=device.settings.where("asn"), value=scheme)
    if scheme == "per-switch":
        return Claim(device.path, "", home)
    return Claim(
        (device.block if scheme == "per-block" else home).holder, device.role_name, home, shared=True
    )


def assign_fabric_ids(topology: Topology, allocator: Allocator) -> None:
    root = topology.root
    nodes = {d: Claim(d.path, "", root, _IDS_A_SWITCH) for d in topology.devices if d.role.dsf}
    if not nodes:
        return
    ranges = {}
    for device in nodes:
        if device.role.dsf == "interface":
            needed = _SPARE_SYSTEM_PORTS + max([1, *(end.slot for end in device.ends)])
            ranges[device] = Claim(device.path, "", root, 1 << (needed - 1).bit_length())
    at, help = next(iter(nodes)).role.where("dsf"), "split the fabric into several networks"
    ids = Pool("switch-id", "switch ids", Numbers(), [(0, 1 << 16)], [root], at, help, allocator)
    ids.allocate([*nodes.values()])
    ports = Pool("system-ports", "system ports", Numbers(), [(1, 1 << 20)], [root], at, help, allocator)
    ports.allocate([*ranges.values()])
    for device, claim in nodes.items():
        device.switch_id = claim.value
    for device, claim in ranges.items():
        device.system_ports = claim.value, claim.value + claim.size - 1
