"""Loopbacks, link addresses, service prefixes, virtual IPs and management addresses."""

import ipaddress
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from netwright_compiler.allocation.management import assign_out_of_band
from netwright_compiler.allocation.pools import Allocator, Claim, Pool
from netwright_compiler.allocation.spans import NOTATIONS, Span, covers, merged, span_of
from netwright_compiler.allocation.subnets import Subnets
from netwright_compiler.allocation.summaries import summaries
from netwright_compiler.base.diagnostics import Problems
from netwright_compiler.base.sources import Location
from netwright_compiler.features.feature import Context
from netwright_compiler.gsc import Family, family_of
from netwright_compiler.intent.sections import Document
from netwright_compiler.intent.values import SHARED_PREFIX_HELP, Interface, Network
from netwright_compiler.topology.parts import Block, Device, End, Topology

Pinned = TypeVar("Pinned", Network, Interface)
_KINDS = ("loopbacks", "links", "services", "management")
_ROUTED = ("loopbacks", "services")
_ROUTER_IDS = (ipaddress.IPv4Network("10.0.0.0/8"),)


@dataclass(frozen=True)
class AddressPlan:
    families: tuple[Family, ...]
    routed: tuple[Network, ...]  # the pools of loopbacks and services, and any pins outside them
    pools: tuple[Network, ...]  # those, and the pools of links


def assign_addresses(context: Context, allocator: Allocator) -> AddressPlan:
    topology, document = context.topology, context.intent.document
    addresses, problems = document.addresses, allocator.problems
    wanted: tuple[tuple[Family, bool], ...] = ((4, addresses.ipv4), (6, addresses.ipv6))
    families = tuple(f for f, on in wanted if on and any(pool.version == f for pool in addresses.loopbacks))
    if not families:
        at = addresses.where("loopbacks") if addresses.given else None
        help = "add `addresses: {loopbacks: [10.0.0.0/16], links: [10.64.0.0/16]}`, and leave its family on"
        problems.stop("pool-exhausted", "no address family has a pool of loopbacks", at, help)
    _check_pools(document, problems)
    problems.check()

    routed: list[Network] = []
    for family in (4, 6):
        routed += _Family(context, allocator, family, family in families).assign()
    if 4 not in families:
        _assign_router_ids(topology, document, allocator)
    links = [pool for pool in addresses.links if pool.version in families]
    return AddressPlan(families, tuple(routed), (*routed, *sorted(links, key=_order)))


def _order(prefix: Network) -> tuple[int, Span]:
    return prefix.version, span_of(prefix)


def _check_pools(document: Document, problems: Problems) -> None:
    addresses = document.addresses
    pools = [
        (pool, addresses.where(kind, n)) for kind in _KINDS for n, pool in enumerate(getattr(addresses, kind))
    ]
    for (one, first), (other, at) in itertools.pairwise(sorted(pools, key=lambda each: _order(each[0]))):
        if one.version == other.version and one.overlaps(other):
            message = f"the pool {other} overlaps {one} at {first}"
            problems.add("duplicate-address", message, at, "give each pool addresses of its own")
    if any(pool.version == 6 for pool in addresses.router_ids):
        message = "router ids are IPv4 addresses"
        problems.add("bad-value", message, addresses.where("router_ids"), "use 10.0.0.0/8")


def _assign_router_ids(topology: Topology, document: Document, allocator: Allocator) -> None:
    claims = [Claim(device.path, "", topology.root) for device in topology.devices]
    spans = merged((a + 1, b) for a, b in map(span_of, document.addresses.router_ids or _ROUTER_IDS))
    at, help = document.addresses.where("router_ids"), "add a prefix to `addresses.router_ids`"
    pool = Pool("router-id", "router ids", NOTATIONS[4], spans, [topology.root], at, help, allocator)
    pool.allocate(claims)
    for device, claim in zip(topology.devices, claims, strict=True):
        device.router_id = claim.text.partition("/")[0]


class _Family:
    def __init__(self, context: Context, allocator: Allocator, family: Family, routed: bool) -> None:
        self._topology = topology = context.topology
        self._document = context.intent.document
        self._selectors = context.selectors
        self._allocator = allocator
        self._problems = allocator.problems
        self._family = family
        self._routed = routed
        self._notation = NOTATIONS[family]
        self._announced = [
            prefix
            for settings in dict.fromkeys(device.settings for device in topology.devices)
            if settings.announce
            for prefix in self._own(settings.announce, settings.where("announce"), len(settings.announce))
        ]
        static = (route.prefix for route in self._document.static_routes if route.announce)
        kinds = dict.fromkeys(block.type for block in topology.blocks)
        speakers = (bgp for kind in kinds for rule in kind.attach if rule.when and (bgp := rule.host_bgp))
        of_hosts = (prefix for bgp in speakers for prefix in bgp.prefixes)
        self._announced += [prefix for prefix in (*static, *of_hosts) if prefix.version == family]

    def assign(self) -> list[Network]:
        """Returns what the family routes."""
        topology = self._topology
        # A scheduled fabric's inner nodes forward cells, and have no IP.
        loopbacks = [(d, self._loopback(d)) for d in topology.devices if d.role.dsf != "fabric"]
        services = [(device, claim) for device in topology.devices for claim in self._services(device)]
        virtual = list(self._virtual_ips())
        links = list(self._links())
        management = [
            (d, claim) for d in topology.devices if not d.out_of_band for claim in self._management(d)
        ]
        claims = {"management": [claim for _, claim in management]}
        if self._routed:
            claims["loopbacks"] = [claim for _, claim in loopbacks]
            claims["services"] = [claim for _, claim in services] + [claim for _, claim, _ in virtual]
            claims["links"] = [claim for _, claim, _ in links]
        self._settle(claims)
        if self._problems.count():
            return []
        self._give_management(management)
        for device, claim in services if self._routed else ():
            device.services += (claim.text,)
        assign_out_of_band(topology, self._family, self._allocator)
        subnets = Subnets(topology, self._document.addresses, self._family, self._problems)
        if not self._routed:
            subnets.check(claims)
            return []
        for device, claim in loopbacks:
            device.loopbacks += (claim.text,)
            if self._family == 4:
                device.router_id = claim.text.partition("/")[0]
        for devices, claim, at in virtual:
            topology.virtual_ips[claim.text] = at
            for device in devices:
                device.virtual_ips += (claim.text,)
        write = self._notation.write
        for end, claim, far_value in links:
            end.addresses += (claim.text,)
            far = write(claim.value ^ 1 if far_value < 0 else far_value, claim.size)
            if end.far:
                end.far.addresses += (far,)
            else:
                end.peer_addresses += (far,)
        subnets.check(claims)
        return self._routed_prefixes(claims)

    def _pools(self, kind: str) -> list[Network]:
        return [pool for pool in getattr(self._document.addresses, kind) if pool.version == self._family]

    def _own(self, pins: Iterable[Pinned], at: Location, most: int = 1, routed: bool = True) -> list[Pinned]:
        found = [pin for pin in pins if pin.version == self._family]
        if found and routed and not self._routed:
            message = f"{found[0]} is pinned, and the network does not route IPv{self._family}"
            self._problems.add("bad-pin", message, at, "remove it, or add a pool of loopbacks in that family")
        elif len(found) > most:
            message = f"{found[0]} and {found[1]} are pinned where one of each family goes"
            self._problems.add("bad-pin", message, at, "keep one")
        return found

    def _pinned(self, claim: Claim, pins: Sequence[Network], at: Location) -> Claim:
        for pin in self._own(pins, at):
            claim.pin, claim.value, claim.size = at, int(pin.network_address), pin.num_addresses
        return claim

    def _loopback(self, device: Device) -> Claim:
        claim, settings = Claim(device.path, "", device.block), device.settings
        pins = settings.loopbacks
        return self._pinned(claim, pins, settings.where("loopbacks")) if pins else claim

    def _services(self, device: Device) -> Iterator[Claim]:
        settings = device.settings
        at = settings.where("services")
        pins = self._own(settings.services, at, len(settings.services))
        for number, pin in enumerate(pins):
            yield self._pinned(Claim(device.path, str(number or ""), device.block), [pin], at)
        if not pins and (settings.serves or device.has_underlay_hosts):
            length = settings.service_ipv4 if self._family == 4 else settings.service_ipv6
            yield Claim(device.path, "", device.block, 1 << self._notation.bits - length, for_hosts=True)

    def _virtual_ips(self) -> Iterator[tuple[list[Device], Claim, Location]]:
        for block in self._topology.blocks:
            declared = block.type.virtual_ips | ({} if block.parent else self._document.virtual_ips)
            for name, entry in sorted(declared.items()):
                claim = self._pinned(
                    Claim(block.holder, name, block), entry.addresses, entry.where("addresses")
                )
                yield self._selectors.devices(entry.switches, entry.where("switches"), block), claim, entry.at

    def _links(self) -> Iterator[tuple[End, Claim, int]]:
        """With the far end's address where a pin gives it, and -1 where it is the other of a pair."""
        for near, far in self._topology.links:
            numbered = not near.spec.unnumbered and near.spec.protocol != "cell"
            if near.pins and far.pins and (near.pins.addresses or far.pins.addresses) and not numbered:
                message = "the link has no addresses to pin"
                help = "add `unnumbered: false`, or remove the pin"
                self._problems.add("bad-pin", message, near.pins.at, help)
            elif numbered and (self._routed or near.pins):
                device = near.device
                claim = Claim(device.path, near.key, device.block, 2, (far.device.path, far.key))
                yield near, claim, self._pin_link(claim, near, far.pins.addresses) if far.pins else -1
        for end in (peer for cable in self._topology.attachments if cable.external for peer in cable.peers):
            assert end.external
            claim = Claim(end.device.path, end.key, end.device.block, 2)
            far_value = self._pin_link(claim, end, end.external.peer_addresses, end.external.tenant)
            if end.external.tenant:  # Its addresses are all pinned, and other tenants may have the same.
                write = self._notation.write
                end.addresses += (write(claim.value, claim.size),) if claim.pin else ()
                end.peer_addresses += (write(far_value, claim.size),) if claim.pin else ()
            # The peer is configured elsewhere, so pins in one family mean that it speaks only that one.
            elif claim.pin or not (end.external.addresses or end.external.peer_addresses):
                yield end, claim, far_value

    def _pin_link(self, claim: Claim, end: End, far_pins: Sequence[Interface], vrf: str = "") -> int:
        assert end.pins
        at = end.pins.at
        sides = (self._own(pins, at, routed=not vrf) for pins in (end.pins.addresses, far_pins))
        near, far = (next(iter(pins), None) for pins in sides)
        given = near or far
        if given is None:
            return -1
        size = given.network.num_addresses
        flip = 1 if size == 2 else 3
        values = [int(pin.ip) if pin else int(given.ip) ^ flip for pin in (near, far)]
        edges = (0, size - 1) if size > 2 and self._family == 4 else ()
        if size == 1 or (size > 4 and not (near and far)):
            message = f"{given} does not give the far end's address"
            self._problems.add("bad-pin", message, at, "pin both ends, with their length")
        elif (near and far and near.network != far.network) or any(value % size in edges for value in values):
            message = f"{near or 'this end'} and {far or 'the far end'} are not two hosts of one subnet"
            self._problems.add("bad-pin", message, at, "correct one")
        elif values[0] == values[1]:
            self._problems.add("duplicate-address", f"both ends of the link have {given}", at, "correct one")
        claim.pin, claim.value, claim.size = at, values[0], size
        return values[1]

    def _management(self, device: Device) -> Iterator[Claim]:
        management = device.settings.management
        claim = Claim(device.path, "", self._topology.root)
        if management.addresses:
            for pin in self._own(management.addresses, management.where("addresses"), routed=False):
                claim.pin, claim.value = management.where("addresses"), int(pin.ip)
                if (named := self._allocator.named[self._family].get(claim.value)) and named.key != "allow":
                    message = f"{named.clash(device.path)} as its management address ({claim.pin})"
                    self._problems.add("duplicate-address", message, named.at, "correct one of the two")
        if claim.pin or self._pools("management"):
            yield claim

    def _give_management(self, claims: Iterable[tuple[Device, Claim]]) -> None:
        for device, claim in claims:
            management = device.settings.management
            address = ipaddress.ip_address(claim.text.partition("/")[0])
            pool = next((pool for pool in self._pools("management") if address in pool), None)
            pins = [pin.network for pin in management.addresses if pin.ip == address]
            subnet = pins[0] if pins and (pins[0].num_addresses > 1 or not pool) else pool
            assert subnet
            device.management += (f"{address}/{subnet.prefixlen}",)
            gateways = [text for text in management.gateways if ipaddress.ip_address(text) in subnet]
            if not any(family_of(text) == self._family for text in management.gateways):
                gateways = [str(subnet[1])] if subnet == pool and subnet.num_addresses > 2 else []
            elif not gateways:
                message = f"no gateway lies in {subnet}, the management subnet of {device.path}"
                self._problems.add("bad-pin", message, management.where("gateways"), "add one that does")
            if claim.pin and str(address) in gateways:
                message = f"{address} is pinned to {device.path}, and is the gateway of {subnet}"
                help = "pin another address, or name the real gateway under `gateways`"
                self._problems.add("duplicate-address", message, claim.pin, help)
            device.gateways += tuple(gateways)

    def _settle(self, claims: dict[str, list[Claim]]) -> None:
        pins = {kind: [claim for claim in each if claim.pin] for kind, each in claims.items()}
        self._check_pins(sorted(itertools.chain(*pins.values()), key=lambda claim: claim.span))
        blocks, notation = self._topology.blocks, self._notation
        pinned_ranges = self._pinned_ranges() if self._routed else {}
        self._check_ranges(pinned_ranges)
        self._check_ranges_apply([pin for kind in _ROUTED for pin in pins.get(kind, ())])
        routed = {block: {span for span, _ in pinned_ranges.get(block, ())} for block in blocks}
        for kind, each in claims.items():
            spans = sorted(map(span_of, self._pools(kind)))
            if kind == "management":  # less each subnet's network, gateway and broadcast addresses
                spans = merged((start + 2, end - 1) for start, end in spans if end > start + 3)
            pool = Pool(
                f"{kind}{self._family}",
                f"IPv{self._family} {kind.replace('management', 'management addresses')}",
                notation,
                spans,
                blocks[:1] if kind == "management" else blocks,
                self._document.addresses.where(kind),
                f"add a prefix to `addresses.{kind}`; nothing is renumbered",
                self._allocator,
                # A pool's own address reads like a prefix, and in IPv6 it is the routers' anycast address.
                [(start, start + 1) for start, _ in spans if kind == "loopbacks"],
                self._allocator.named[self._family],
            )
            others = [pin for other, its_pins in pins.items() if other != kind for pin in its_pins]
            ranges = pool.allocate(each, others, pinned_ranges if kind != "management" else None)
            for block in ranges if kind in _ROUTED else ():
                routed[block].update(ranges[block])
        routes = [claim for kind in _ROUTED for claim in claims.get(kind, ())]
        for block, spans in summaries(routed, routes).items():
            block.summaries += map(notation.prefix, spans)

    def _pinned_ranges(self) -> dict[Block, list[tuple[Span, Location]]]:
        return {
            block: [(span_of(each), at) for each, at in block.pinned_ranges if each.version == self._family]
            for block in self._topology.blocks
            if block.pinned_ranges
        }

    def _check_pins(self, pins: Sequence[Claim]) -> None:
        write = self._notation.prefix

        for one, other in itertools.pairwise(pins):
            if other.span[0] < one.span[1]:
                message = f"{write(other.span)} of {other.owner} collides with {write(one.span)}"
                message += f" of {one.owner} ({one.pin})"
                help = "pin another address for one"
                help += f"; {SHARED_PREFIX_HELP}" if one.span == other.span and one.size > 2 else ""
                self._problems.add("duplicate-address", message, other.pin, help)

    def _check_ranges(self, pinned: dict[Block, list[tuple[Span, Location]]]) -> None:
        ranges = [(block, span, at) for block, each in pinned.items() for span, at in each]
        for (one, first, first_at), (other, second, at) in itertools.combinations(ranges, 2):
            nested = one is not other and one in other.lineage() and covers([first], *second)
            if first[0] < second[1] and second[0] < first[1] and not nested:
                message = f"this range of {other.path} overlaps that of {one.path} at {first_at}"
                self._problems.add("duplicate-address", message, at, "give each block ranges of its own")

    def _check_ranges_apply(self, pins: Sequence[Claim]) -> None:
        """Outside the pools nothing says what a range is for, so it can only stand for pins in it."""
        pools = sorted(span_of(pool) for kind in (*_ROUTED, "links") for pool in self._pools(kind))
        for block in self._topology.blocks:
            for prefix, at in block.pinned_ranges:
                if not self._own([prefix], at) or not self._routed or covers(pools, *span_of(prefix)):
                    continue
                inside = (pin for pin in pins if covers([span_of(prefix)], *pin.span))
                if not any(block in pin.block.lineage() for pin in inside):
                    message = (
                        f"the range {prefix} lies in no pool, so {block.path} would draw nothing from it"
                    )
                    help = f"add it to a pool, such as `addresses.services`; {SHARED_PREFIX_HELP}"
                    self._problems.add("bad-pin", message, at, help)

    def _routed_prefixes(self, claims: dict[str, list[Claim]]) -> list[Network]:
        pools = sorted((pool for kind in _ROUTED for pool in self._pools(kind)), key=_order)
        spans = merged(map(span_of, pools))
        outside = [claim.span for kind in _ROUTED for claim in claims[kind] if claim.pin]
        outside += [span for ranges in self._pinned_ranges().values() for span, _ in ranges]
        outside += map(span_of, self._announced)
        for start, end in merged(span for span in outside if not covers(spans, *span)):
            first, last = (ipaddress.ip_address(self._notation.number(value)) for value in (start, end - 1))
            pools += ipaddress.summarize_address_range(first, last)
        return pools
