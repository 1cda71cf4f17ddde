"""Host ports: a gateway for a rack's VLAN, or a /31 and a /127 each from the switch's service prefixes."""

import itertools
from collections.abc import Iterable, Mapping

from netwright_compiler.addressing.pools import Books
from netwright_compiler.addressing.spans import NOTATIONS, Prefixes
from netwright_compiler.allocations import damaged
from netwright_compiler.gsc import Family, family_of
from netwright_compiler.ledger import Ledger, entries
from netwright_compiler.topology.parts import Device, End, Topology

_TABLE = "host-slots"
_FREED = "freed-host-slots"
_MOST_SLOTS = 1 << 16

Subnet = tuple[Prefixes, int, int]  # its notation, start and size


def assign_host_ports(topology: Topology, books: Books) -> None:
    for device in topology.devices:
        subnets: dict[Family, Subnet] = {}
        for prefix in device.services if device.has_hosts or device.settings.vlan else ():
            notation = NOTATIONS[family_of(prefix)]
            subnets.setdefault(family_of(prefix), (notation, *notation.read(prefix)))
        if device.settings.vlan:
            device.vlan_gateways = tuple(n.write(start + 1, size) for n, start, size in subnets.values())
            _check_named(device, device.vlan_gateways, "the gateway of its VLAN", books)
        if device.has_hosts:
            _address(device, subnets, books)


def _address(device: Device, subnets: Mapping[Family, Subnet], books: Books) -> None:
    ends = [end for end in device.ends if end.faces == "hosts"]
    routed = not device.settings.vlan
    room = min(_MOST_SLOTS, *(size // 2 for _, _, size in subnets.values())) if routed else _MOST_SLOTS
    pinned = {end.key: _pins(end, subnets, books) for end in ends if end.pins and end.pins.addresses}
    reserved = {
        (value - subnets[family][1]) // 2: key
        for key, pins in pinned.items()
        for family, value in pins.items()
    }
    named = {
        (value - start) // 2
        for family, (_, start, size) in (subnets.items() if routed else ())
        for value in books.named[family]
        if start <= value < start + size
    }
    if not _assign_slots(device, ends, room, reserved, named, books.ledger):
        message = (
            f"the service prefix of {device.path} has room for {room - 1} routed host ports, not {len(ends)}"
        )
        help = "give its role a shorter `service_ipv4` or `service_ipv6`, or a `vlan`"
        books.problems.add("pool-exhausted", message, ends[-1].spec.at, help)
        return
    for family, (notation, start, _) in subnets.items() if routed else ():
        for end in ends:
            value = start + 2 * end.slot
            own, far = notation.pair(pinned[end.key].get(family, value) if end.key in pinned else value)
            end.addresses += (own,)
            end.peer_addresses += (far,)
    if named:
        addresses = [address for end in ends if end.key not in pinned for address in end.addresses]
        _check_named(device, addresses, "its end of a host's cable", books)


def _check_named(device: Device, addresses: Iterable[str], use: str, books: Books) -> None:
    for address in addresses:
        family = family_of(address)
        named = books.named[family].get(NOTATIONS[family].read(address)[0])
        if named and named.is_server:
            message = f"{named.clash(device.path)} as {use}"
            books.problems.add("duplicate-address", message, named.at, "give the server's own address")


def _pins(end: End, subnets: Mapping[Family, Subnet], books: Books) -> dict[Family, int]:
    assert end.pins
    found: dict[Family, int] = {}
    for pin in end.pins.addresses:
        _, start, size = subnets.get(pin.version, (None, 0, 0))
        if end.device.settings.vlan or pin.network.num_addresses != 2 or not 0 <= int(pin.ip) - start < size:
            message = f"{pin} is not a /31 or /127 for a routed port in a service prefix of {end.device.path}"
            books.problems.add("bad-pin", message, end.pins.at, "pin the switch's `services` to match")
        else:
            found[pin.version] = int(pin.ip)
    return found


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
            if not end.slot and end.key in table:
                (slot,) = _slots([table[end.key]])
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
    ledger.table(device.path, _TABLE).update({end.key: str(end.slot) for end in ends})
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
