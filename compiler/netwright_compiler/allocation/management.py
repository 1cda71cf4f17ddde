"""The addresses of management ports that are cabled to an out-of-band switch, from that switch's VLAN."""

import ipaddress
from collections import defaultdict
from collections.abc import Sequence

from netwright_compiler.allocation.ids import Ids
from netwright_compiler.allocation.pools import Allocator
from netwright_compiler.base.ids import IdClaim, IdPool
from netwright_compiler.gsc import Family, family_of
from netwright_compiler.intent.values import Network
from netwright_compiler.topology.parts import Device, Topology

_FIRST = 2  # after the subnet's own address and the VLAN's gateway
_MOST = 1 << 16


def assign_out_of_band(topology: Topology, family: Family, allocator: Allocator) -> None:
    """Runs once the switches have their service prefixes."""
    managed: dict[Device, list[Device]] = defaultdict(list)
    for device in topology.devices:
        if device.out_of_band:
            managed[device.out_of_band].append(device)
    ids = Ids(allocator)
    for switch, devices in managed.items():
        prefix = next((each for each in switch.services if family_of(each) == family), None)
        subnet = ipaddress.ip_network(prefix) if prefix else None
        claims = [_claim(device, switch, subnet, family, allocator) for device in devices]
        if subnet:
            _assign(switch, subnet, dict(zip(devices, claims, strict=True)), ids, allocator)
    _check_tables(topology, [each for devices in managed.values() for each in devices], allocator)


def _claim(
    device: Device, switch: Device, subnet: Network | None, family: Family, allocator: Allocator
) -> IdClaim:
    management = device.settings.management
    claim = IdClaim(f"{device.path}#", device.path, switch.path)
    for pin in (each for each in management.addresses if each.version == family):
        at, offset = management.where("addresses"), int(pin.ip) - int(subnet[0]) if subnet else 0
        has_length = pin.network.num_addresses == 1 or pin.network == subnet
        if claim.pin:
            message = f"{device.path} has two pins where one management address of each family goes"
            allocator.problems.add("bad-pin", message, at, "keep one")
        elif subnet and has_length and _FIRST <= offset < subnet.num_addresses - 1:
            claim.value, claim.pin = offset, at
        else:
            has = f"whose VLAN is {subnet}" if subnet else f"whose VLAN has no IPv{family}"
            message = f"{device.path} cannot have {pin}: it is cabled to {switch.path}, {has}"
            help = f"pin an address after the gateway of that subnet, or pin the `services` of {switch.path}"
            allocator.problems.add("bad-pin", message, at, help)
    return claim


def _assign(
    switch: Device, subnet: Network, claims: dict[Device, IdClaim], ids: Ids, allocator: Allocator
) -> None:
    start, end = int(subnet[0]), min(subnet.num_addresses - 1, _MOST)
    everywhere = allocator.named[subnet.version].items()
    named = {value - start: each for value, each in everywhere if start <= value < start + end}
    help = f"give {switch.path} a shorter `service_ipv{subnet.version}`"
    noun, table = f"management addresses of {subnet}", f"managed{subnet.version}"
    pool = IdPool(table, noun, [range(_FIRST, end)], switch.role.at, help, [switch.path], named, strict=True)
    ids.assign(pool, list(claims.values()))
    gateway = subnet[0] + 1
    for device, claim in claims.items():
        device.management += (f"{subnet[claim.value]}/{subnet.prefixlen}",)
        device.gateways += (str(gateway),)
        if (mention := named.get(claim.value)) and mention.key != "allow":
            message = f"{mention.clash(device.path)} as its management address"
            help = f"name another address, or pin other `management.addresses` for {device.path}"
            allocator.problems.add("duplicate-address", message, mention.at, help)
        management = device.settings.management
        for index, stated in enumerate(map(ipaddress.ip_address, management.gateways)):
            if stated in subnet and stated != gateway:
                message = f"the gateway of {subnet}, the VLAN of {switch.path}, is {gateway} and not {stated}"
                help = "remove it: a switch that is cabled to an out-of-band switch is given its gateway"
                allocator.problems.add("bad-pin", message, management.where("gateways", index), help)


def _check_tables(topology: Topology, managed: Sequence[Device], allocator: Allocator) -> None:
    """In one table, a switch would take a subnet that it has a route to for one that it is on."""
    shared = [each for each in managed if not each.settings.management.vrf]
    island = topology.islands() if shared else {}
    for device in shared:
        if (switch := device.out_of_band) and island[device] is island[switch]:
            message = (
                f"links join {device.path} to its out-of-band switch {switch.path}, so its management subnet "
                "would also be a route of the network"
            )
            help = "give it `management: {vrf: mgmt}`, or `out_of_band: none`"
            allocator.problems.add("duplicate-address", message, device.settings.where("out_of_band"), help)
