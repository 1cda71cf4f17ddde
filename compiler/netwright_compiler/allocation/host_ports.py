"""Host ports: a gateway for a rack's VLAN, or a /31 and a /127 each from the switch's service prefixes."""

import itertools
from collections.abc import Iterable, Mapping

from netwright_compiler.allocation.allocations import damaged
from netwright_compiler.allocation.ledger import Ledger, entries
from netwright_compiler.allocation.pools import Allocator
from netwright_compiler.allocation.spans import NOTATIONS, Prefixes
from netwright_compiler.gsc import Family, family_of
from netwright_compiler.topology.parts import Device, End, Topology

_TABLE = "host-slots"
_FREED = "freed-host-slots"
_MOST_SLOTS = 1 << 16

Subnet = tuple[Prefixes, int, int]  # its notation, start and size


def assign_host_ports(topology: Topology, allocator: Allocator) -> None:
    for device in topology.devices:
        subnets: dict[Family, Subnet] = {}
        for prefix in device.services if device.has_underlay_hosts or device.settings.vlan else ():
            notation = NOTATIONS[family_of(prefix)]
            subnets.setdefault(family_of(prefix), (notation, *notation.read(prefix)))
        if device.settings.vlan:
            device.vlan_gateways = tuple(n.write(start + 1, size) for n, start, size in subnets.values())
            _check_named(device, device.vlan_gateways, "the gateway of its VLAN", allocator)
        if device.has_underlay_hosts:
            _address(device, subnets, allocator)


def _address(device: Device, subnets: Mapping[Family, Subnet], allocator: Allocator) -> None:
    ends = [end for end in device.ends if end.faces == "hosts" and end.in_underlay and not end.follows]
    routed = not device.settings.vlan
    room = min(_MOST_SLOTS, *(size // 2 for _, _, size in subnets.values())) if routed else _MOST_SLOTS
    pinned = {end.key: _pins(end, subnets, allocator) for end in ends if end.pins}
    pinned = {key: pins for key, pins in pinned.items() if pins}
    _check_pin_conflicts(device, ends, pinned, subnets, allocator)
    reserved = {
        (value - subnets[family][1]) // 2: key
        for key, pins in pinned.items()
        for family, value in pins.items()
    }
    named = {
        (value - start) // 2
        for family, (_, start, size) in (subnets.items() if routed else ())
        for value in allocator.named[family]
        if start <= value < start + size
    }
    if not _assign_slots(device, ends, room, reserved, named, allocator.ledger):
        message = (
            f"the service prefix of {device.path} has room for {room - 1} routed host ports, not {len(ends)}"
        )
        help = "give its role a shorter `service_ipv4` or `service_ipv6`, or a `vlan`"
        allocator.problems.add("pool-exhausted", message, ends[-1].spec.at, help)
        return
    for family, (notation, start, _) in subnets.items() if routed else ():
        for end in ends:
            value = start + 2 * end.slot
            own, far = notation.pair(pinned[end.key].get(family, value) if end.key in pinned else value)
            end.addresses += (own,)
            end.peer_addresses += (far,)
    if named:
        addresses = [address for end in ends if end.key not in pinned for address in end.addresses]
        _check_named(device, addresses, "its end of a host's cable", allocator)


def _check_named(device: Device, addresses: Iterable[str], use: str, allocator: Allocator) -> None:
    for address in addresses:
        family = family_of(address)
        named = allocator.named[family].get(NOTATIONS[family].read(address)[0])
        if named and named.is_server:
            message = f"{named.clash(device.path)} as {use}"
            allocator.problems.add("duplicate-address", message, named.at, "give the server's own address")


def _pins(end: End, subnets: Mapping[Family, Subnet], allocator: Allocator) -> dict[Family, int]:
    """The switch's address in each family that is pinned. Either end's pin gives it."""
    assert end.pins
    found: dict[Family, int] = {}
    path, at, refuse = end.device.path, end.pins.at, allocator.problems.add_unless_excused
    had = allocator.ledger.before(path, _TABLE).get(end.key)
    was_pinned = allocator.ledger.was_pinned(path, _TABLE, end.key)
    for pins, is_hosts in ((end.pins.addresses, False), (end.pins.host_addresses, True)):
        for pin in pins:
            notation, start, size = subnets.get(pin.version, (NOTATIONS[4], 0, 0))
            own = int(pin.ip) ^ is_hosts
            renumbers = had not in (None, str((own - start) // 2)) and not was_pinned
            if end.device.settings.vlan or pin.network.num_addresses != 2 or not 0 <= own - start < size:
                message = f"{pin} is not a /31 or /127 for a routed port in a service prefix of {path}"
                refuse("bad-pin", message, at, "pin the switch's `services` to match")
            elif found.get(pin.version, own) != own:
                message = f"{pin} contradicts another pin of the cable from {path} to {end.peer}"
                refuse("bad-pin", message, at, "pin the two addresses of one /31 or /127, or just one end")
            elif is_hosts and pin.version not in found and renumbers:
                # Release 0.1.0 left such a pin unused, so taking it now could renumber a host unasked.
                message = f"{end.peer} has another address than {pin}, and this pin would renumber it"
                help = f"remove the pin, or also pin `a_addresses: [{notation.write(own, 2)}]` to go ahead"
                refuse("bad-pin", message, at, help)
            else:
                found[pin.version] = own
    return found


def _check_pin_conflicts(
    device: Device,
    ends: list[End],
    pinned: Mapping[str, Mapping[Family, int]],
    subnets: Mapping[Family, Subnet],
    allocator: Allocator,
) -> None:
    """Refuses a pin of the addresses that another host's cable has, or is pinned to."""
    before = {} if allocator.displace or not pinned else allocator.ledger.before(device.path, _TABLE)
    kept = {before[end.key]: end for end in ends if end.key in before and end.key not in pinned}
    taken: dict[tuple[Family, str], End] = {}
    for end in (end for end in ends if end.key in pinned):
        assert end.pins
        allocator.ledger.mark_pinned(device.path, _TABLE, end.key)
        for family, value in pinned[end.key].items():
            notation, start, _ = subnets[family]
            slot = str((value - start) // 2)
            other = kept.get(slot) or taken.setdefault((family, slot), end)
            if other is not end:
                message = f"{notation.write(value, 2)} is on the cable from {device.path} to {other.peer}"
                help = "pin other addresses" + (", or set `displace: true`" if slot in kept else "")
                allocator.problems.add_unless_excused("duplicate-address", message, end.pins.at, help)


def _assign_slots(
    device: Device, ends: list[End], room: int, reserved: Mapping[int, str], named: set[int], ledger: Ledger
) -> bool:
    """Slot 0 stays empty: it holds the prefix's own address and its usual gateway."""
    used: set[int] = set()
    held = {slot for each in ledger.running for slot in _slots(entries(each, device.path, _TABLE).values())}
    own = {key: str(slot) for slot, key in reserved.items()}
    sources = [ledger.previous, *ledger.held, ledger.restored]
    tables = [
        (own, False),
        *((entries(each, device.path, _TABLE), each is ledger.restored) for each in sources),
    ]
    for table, only_if_idle in tables:
        for end in ends if table else ():
            if not end.slot and (text := table.get(end.link_key) or table.get(end.key)):
                (slot,) = _slots([text])
                idle = not (only_if_idle and slot in held)
                if 0 < slot < room and slot not in used and reserved.get(slot, end.key) == end.key and idle:
                    end.slot = slot
                    used.add(slot)
    freed = _slots([*ledger.before(device.path, _FREED), *ledger.before(device.path, _TABLE).values()]) - used
    barred = used | held | named | reserved.keys()
    fresh = (slot for slot in range(1, room) if slot not in barred and slot not in freed)
    spare = itertools.chain(fresh, (slot for slot in sorted(freed - barred) if 0 < slot < room))
    for end in ends:
        end.slot = end.slot or next(spare, 0)
    # With both keys, a bond keeps its slot when its first cable goes, and that cable when the bond does.
    slots = {key: str(end.slot) for end in ends for key in (end.key, end.link_key)}
    ledger.table(device.path, _TABLE).update(slots)
    if freed:
        ledger.table(device.path, _FREED).update(
            dict.fromkeys(map(str, freed - {end.slot for end in ends}), "")
        )
    return all(end.slot for end in ends)


def _slots(texts: Iterable[str]) -> set[int]:
    try:
        return set(map(int, texts))
    except ValueError:
        raise damaged("the allocations hold a host port's slot that is not a number") from None
