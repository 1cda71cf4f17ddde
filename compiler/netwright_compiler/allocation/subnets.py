"""Checks each address against its own subnet, and against the other subnets of its routing table.

Allocation already keeps pools and pins apart. This covers what is wider than its allocation, such as a
management subnet, and what is not allocated at all, such as an announced prefix.
"""

from collections.abc import Iterable, Mapping, Sequence
from ipaddress import ip_network

from netwright_compiler.allocation.pools import Claim
from netwright_compiler.allocation.spans import (
    NOTATIONS,
    Span,
    covers,
    merged,
    overlaps,
    span_around,
    span_of,
)
from netwright_compiler.base.diagnostics import Problems
from netwright_compiler.base.sources import Location
from netwright_compiler.gsc import Family, family_of
from netwright_compiler.intent.sections import Addresses
from netwright_compiler.topology.parts import Device, Topology


class Subnets:
    """The checks of one address family. Release 0.1.0 made none of them, so each can be excused."""

    def __init__(self, topology: Topology, addresses: Addresses, family: Family, problems: Problems) -> None:
        self._topology = topology
        self._addresses = addresses
        self._family = family
        self._notation = NOTATIONS[family]
        self._write = self._notation.prefix
        self._add = problems.add_unless_excused

    def check(self, claims: Mapping[str, Sequence[Claim]]) -> None:
        """Runs once the switches have their addresses. `claims` are keyed by the name of their pool."""
        managed = {
            device: self._span(address)
            for device in self._topology.devices
            for address in self._own(device.management)
        }
        self._check_management(managed)
        self._check_gateways(managed)
        # The subnet of a port that is cabled to an out-of-band switch is that switch's service prefix.
        shared = {span: d for d, span in managed.items() if not (d.settings.management.vrf or d.out_of_band)}
        self._check_shared_table(shared, claims)
        self._check_pinned_ports()
        for device in self._topology.devices:
            if device.settings.announce:
                self._check_announced(device)
            if device.settings.vlan:
                self._check_vlan(device)

    def _check_management(self, managed: Mapping[Device, Span]) -> None:
        for device, subnet in managed.items():
            management = device.settings.management
            for key, addresses in (("addresses", device.management), ("gateways", device.gateways)):
                for address in self._own(addresses) if key in management.given else ():
                    self._require_host(address.partition("/")[0], subnet, management.where(key))

    def _check_gateways(self, managed: Mapping[Device, Span]) -> None:
        """One list may serve several subnets, so a gateway need only lie in one of them."""
        subnets = merged([*managed.values(), *self._pools("management")])
        for management in dict.fromkeys(device.settings.management for device in self._topology.devices):
            for index, gateway in enumerate(management.gateways):
                if family_of(gateway) == self._family and not covers(subnets, *span_of(ip_network(gateway))):
                    message = f"the gateway {gateway} lies in no management subnet, so no switch can use it"
                    help = "correct it, or give the switches addresses in its subnet"
                    self._add("bad-pin", message, management.where("gateways", index), help)

    def _check_shared_table(
        self, shared: Mapping[Span, Device], claims: Mapping[str, Sequence[Claim]]
    ) -> None:
        """A management subnet outside a VRF takes the traffic for whatever else lies in it."""
        taken = merged(shared)
        for kind in sorted(claims.keys() - {"management"}) if taken else ():
            in_pool = any(overlaps(taken, *pool) for pool in self._pools(kind))
            clashes = (c for c in claims[kind] if (in_pool or c.pin) and overlaps(taken, *c.span))
            if claim := next(clashes, None):
                subnet, device = next(each for each in shared.items() if overlaps([each[0]], *claim.span))
                management = device.settings.management
                message = (
                    f"the management subnet {self._write(subnet)} of {device.path} overlaps "
                    f"{self._write(claim.span)} of {claim.owner}"
                )
                is_pinned = any(pin.version == self._family for pin in management.addresses)
                at = management.where("addresses") if is_pinned else claim.pin
                help = (
                    "move one of them, or give the management port a table of its own with `management.vrf`"
                )
                self._add("duplicate-address", message, at, help)

    def _check_pinned_ports(self) -> None:
        for device in self._topology.devices:
            seen: dict[object, str] = {}
            for end in (each for cable in device.ends if cable.pins for each in (cable, *cable.children)):
                assert end.pins
                vrf = end.external.tenant if end.external else ""
                for pin in (pin for pin in end.pins.addresses if pin.version == self._family):
                    if (first := seen.setdefault((vrf, pin.network), end.interface)) != end.interface:
                        message = f"{device.path} has {pin.network} on ports {first} and {end.interface}"
                        self._add("duplicate-address", message, end.pins.at, "give each port its own subnet")
                for address in self._own((*end.addresses, *end.peer_addresses)):
                    self._require_host(address.partition("/")[0], self._span(address), end.pins.at)

    def _check_announced(self, device: Device) -> None:
        settings = device.settings
        addresses = [each for cable in device.ends for end in cable.underlay_ends for each in end.addresses]
        addresses += () if settings.management.vrf else device.management
        connected = sorted(map(self._span, self._own(addresses)))
        for index, prefix in enumerate(settings.announce):
            span = span_of(prefix)
            if prefix.version == self._family and covers(connected, *span) and span not in connected:
                message = f"announcing {prefix} would discard traffic for part of a subnet of {device.path}"
                help = "announce the whole subnet, or a prefix around it"
                self._add("duplicate-address", message, settings.where("announce", index), help)

    def _check_vlan(self, device: Device) -> None:
        """The VLAN takes the first service prefix."""
        for prefix in self._own(device.services)[:1]:
            if self._notation.read(prefix)[1] == 1:
                message = f"{prefix} has no room for the gateway of the VLAN of {device.path}"
                self._add("bad-pin", message, device.settings.where("services"), "pin a shorter prefix")

    def _require_host(self, address: str, subnet: Span, at: Location) -> None:
        first, end = subnet
        edges = {first: "network", end - 1: "broadcast"} if self._family == 4 else {first: "routers' anycast"}
        if end - first > 2 and (edge := edges.get(self._notation.value(address))):
            message = f"{address} is the {edge} address of {self._write(subnet)}"
            self._add("bad-pin", message, at, "choose another address in that subnet")

    def _own(self, addresses: Iterable[str]) -> list[str]:
        return [address for address in addresses if family_of(address) == self._family]

    def _pools(self, kind: str) -> list[Span]:
        return [span_of(pool) for pool in getattr(self._addresses, kind) if pool.version == self._family]

    def _span(self, address: str) -> Span:
        return span_around(*self._notation.read(address))
