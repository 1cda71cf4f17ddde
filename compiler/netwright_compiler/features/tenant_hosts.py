"""Puts hosts in their tenants' subnets: their addresses, and the interfaces that face them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from ipaddress import IPv4Address, IPv6Address, ip_address
from string import digits
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import replace

from netwright_compiler.base import limits
from netwright_compiler.base.ids import IdClaim, IdPool
from netwright_compiler.base.listing import natural
from netwright_compiler.base.sources import Location
from netwright_compiler.features.feature import Feature, Switch
from netwright_compiler.features.provenance import Entries
from netwright_compiler.features.roce import lossless_mtu
from netwright_compiler.features.tenants import Subnet, Tenancy, TenantSubnet, tenant_groups
from netwright_compiler.gsc import ABSENT, Origin, Subinterface, family_of
from netwright_compiler.intent import values as v
from netwright_compiler.intent.decoding import Keys, key
from netwright_compiler.model import Membership

if TYPE_CHECKING:
    from netwright_compiler.topology.hosts import HostLink
    from netwright_compiler.topology.parts import Device, End

Address = IPv4Address | IPv6Address
_LONGEST_NAME = 15  # of an interface on Linux
_KEPT_OUT = "outside-underlay"  # the table of the allocations that lists the cables which are not in it
_MOST_HOSTS = 1 << 24


class UnderlayUse(Keys):
    underlay: v.Flag = key("False shuts the ports of NICs that are in no tenant.", True)


class _Pin(NamedTuple):
    link: "HostLink"
    address: Address
    at: Location


class _Layout:
    """A host's slot is its offset in both prefixes, or in a routed subnet that of its /31 and /127."""

    def __init__(self, subnet: TenantSubnet) -> None:
        self._prefixes, self._routed = subnet.prefixes, subnet.section.routed
        size = min(_MOST_HOSTS, *(prefix.num_addresses for prefix in self._prefixes))
        self.slots = range(1, size // 2) if self._routed else range(2, size - 1)

    def _offset(self, slot: int) -> int:
        return 2 * slot + 1 if self._routed else slot

    def slot_of(self, address: Address) -> int:
        """0 for an address that no host can have."""
        offset = next((int(address) - int(each[0]) for each in self._prefixes if address in each), 0)
        slot = offset // 2 if self._routed else offset
        return slot if slot in self.slots and self._offset(slot) == offset else 0

    def addresses(self, slot: int) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The host's own, with their length, and its gateways."""
        offset, own, gateways = self._offset(slot), [], []
        for prefix in self._prefixes:
            own.append(f"{prefix[offset]}/{prefix.max_prefixlen - 1 if self._routed else prefix.prefixlen}")
            gateways.append(str(prefix[offset - 1 if self._routed else 1]))
        return tuple(own), tuple(gateways)

    def help(self, refused: Address) -> str:
        prefix = next((each for each in self._prefixes if each.version == refused.version), self._prefixes[0])
        span = f"from {prefix[self._offset(self.slots[0])]} to {prefix[self._offset(self.slots[-1])]}"
        if self._routed:
            return f"choose an odd address {span}; the switch has the even one"
        return f"choose one after the gateway, {span}"


class TenantHostFeature(Feature):
    def check_topology(self) -> None:
        context = self.context
        self._subnets: dict[HostLink, list[TenantSubnet]] = defaultdict(list)
        self._count = 0
        groups = tenant_groups(context.tenants)
        for entry in sorted({tenant.entry for tenant in context.tenants.values()}):
            self._deal(groups[entry])
        special = context.tenants or any(entry.bond or not entry.underlay for entry in context.hosts.entries)
        self._on: dict[Device, list[HostLink]] = defaultdict(list)
        for link in context.hosts.links if special else ():
            subnets, devices = self._subnets.get(link, []), link.devices
            self._check_link(link, subnets)
            if subnets or devices[1:] or not link.attach.underlay:
                for end in link.ends:
                    end.in_underlay = False
                for device in devices:
                    self._on[device].append(link)
            self._check_cable_pins(link)
            for subnet in subnets:
                subnet.tenant.switches |= dict.fromkeys(e.device for e in link.ends if e.state not in ABSENT)

    def _deal(self, tenants: Sequence[Tenancy]) -> None:
        """Puts the hosts that one entry selects in the subnets of its tenants."""
        selected = [list(self._selected(subnet.section)) for subnet in tenants[0].subnets]
        turns = (
            self._turns(tenants, {link for links in selected for link, _, _ in links}) if tenants[1:] else {}
        )
        for number, links in enumerate(selected):
            for link, tagged, at in links:
                subnet = tenants[turns.get(link.path, 0)].subnets[number]
                if link not in subnet.links:
                    self._subnets[link].append(subnet)
                if subnet.links.setdefault(link, tagged) != tagged:
                    message = f"{link} is in {subnet} both untagged and tagged"
                    self.problems.add("tenant-port", message, at, "keep one")

    def _turns(self, tenants: Sequence[Tenancy], links: Iterable["HostLink"]) -> dict[str, int]:
        """By each host's path, the position of its tenant.

        Each rack's hosts go to the tenants in turn. If tenants are left, the next rack continues. A host
        keeps its turn while the count stays the same, or adding one host would move others between tenants.
        """
        racks: dict[str, list[str]] = defaultdict(list)
        for path in sorted({link.path for link in links}, key=natural):
            racks[path.rstrip(digits)].append(path)
        ledger, count = self.context.ledger, len(tenants)
        table = f"turns:{tenants[0].entry}:{count}"
        stored: dict[str, str] = {}
        for holders in (ledger.restored, *ledger.running, ledger.previous):
            stored |= holders.get("/", {}).get(table, {})
        numbers = {str(turn): turn for turn in range(count)}
        turns: dict[str, int] = {}
        for paths in racks.values():
            for turn, path in enumerate(paths, len(turns) if len(paths) < count else 0):
                turns[path] = numbers.get(stored.get(f"{path}#", ""), turn % count)
                ledger.table("/", table)[f"{path}#"] = str(turns[path])
        return turns

    def _selected(self, subnet: Subnet) -> Iterator[tuple["HostLink", bool, Location]]:
        for name in ("hosts", "tagged"):
            for index, text in enumerate(getattr(subnet, name)):
                links = self.context.hosts.select(text, at := subnet.where(name, index))
                self._count += len(links)
                help = "put each NIC in fewer subnets"
                self.problems.limit(self._count, limits.MEMBERSHIPS, "places of NICs in subnets", at, help)
                yield from ((link, name == "tagged", at) for link in links)

    def _check_link(self, link: "HostLink", subnets: Sequence[TenantSubnet]) -> None:
        def refuse(subnet: TenantSubnet, message: str, help: str) -> None:
            at = subnet.section.where("tagged" if subnet.links[link] else "hosts")
            self.problems.add("tenant-port", message, at, help)

        overlay = self.document.overlay
        untagged = [each for each in subnets if not each.links[link]]
        routed = [each for each in subnets if each.section.routed]
        if untagged[1:]:
            first, second = untagged[:2]
            message = f"{link} is untagged in {second}, and in {first} at {first.section.where('hosts')}"
            refuse(second, message, "take it out of one, or move it to `tagged` there")
        elif routed and link.devices[1:]:
            message = f"the bond {link} leads to two switches, and {routed[0]} is routed"
            refuse(routed[0], message, "use a stretched subnet, or `bgp` in place of the bond")
        elif routed and len(routed) < len(subnets):
            message = f"{link} is in the routed subnet {routed[0]} and in a stretched one"
            refuse(routed[0], message, "a port is routed or bridged, so use another NIC for one of them")
        elif link.devices[1:] and not (self.document.tenants or (overlay and overlay.enabled)):
            message = f"the bond {link} leads to two switches, which takes EVPN multihoming"
            self.problems.add("tenant-port", message, link.attach.where("bond"), "put the hosts in a tenant")

    def _check_cable_pins(self, link: "HostLink") -> None:
        for end in link.ends:
            has_addresses = end.in_underlay and not end.follows
            if end.pins and (end.pins.addresses or end.pins.host_addresses) and not has_addresses:
                message = f"the cable to {end.peer_port} of {link.host} has no addresses of its own to pin"
                help = "pin the bond's first cable" if end.in_underlay else "use a subnet's `addresses`"
                self.problems.add("bad-pin", message, end.pins.at, help)

    def prepare(self) -> None:
        """Runs after `evpn` has allocated the VLANs."""
        tenants = self.context.tenants.values()
        pins = self._address_pins()
        relays = {
            tenant: {ip_address(server) for each in tenant.subnets for server in each.section.dhcp_relays}
            for tenant in tenants
        }
        for tenant in tenants:
            servers = relays[tenant].union(*(relays[partner] for partner in tenant.partners))
            for subnet in tenant.subnets:
                self._address(subnet, pins.get(subnet, ()), servers)
        self._guard_underlay()

    def _address_pins(self) -> dict[TenantSubnet, list[_Pin]]:
        """The tenants of one entry share their pins, and each takes those of its own hosts."""
        found: dict[TenantSubnet, list[_Pin]] = defaultdict(list)
        subnets = (subnet for tenant in self.context.tenants.values() for subnet in tenant.subnets)
        for section, first in {subnet.section: subnet for subnet in subnets}.items():
            for text, address in section.addresses.items():
                at = section.where("addresses", text)
                selected: dict[TenantSubnet, list[HostLink]] = defaultdict(list)
                for link in self.context.hosts.select(text, at):
                    for subnet in (each for each in self._subnets.get(link, ()) if each.section is section):
                        selected[subnet].append(link)
                for subnet, links in (selected or {first: []}).items():
                    if len(links) == 1:
                        found[subnet].append(_Pin(links[0], ip_address(address), at))
                    else:
                        message = (
                            f"`{text}` selects {len(links)} NICs of {subnet}, and an address belongs to one"
                        )
                        self.problems.add("bad-pin", message, at, "name one host of the subnet, or one NIC")
        return found

    def _address(self, subnet: TenantSubnet, pins: Iterable[_Pin], dhcp_servers: Iterable[Address]) -> None:
        layout = _Layout(subnet)
        claims = {link: IdClaim(link.key, str(link), link.devices[0].path) for link in subnet.links}
        for link, address, at in pins:
            claim, slot = claims[link], layout.slot_of(address)
            if not slot:
                self.problems.add(
                    "bad-pin", f"no host can have {address} in {subnet}", at, layout.help(address)
                )
            elif claim.pin and claim.value != slot:
                message = f"{link} is pinned to another address of {subnet} at {claim.pin}"
                self.problems.add("bad-pin", message, at, "keep one; it gives the address in both families")
            else:
                claim.value, claim.pin = slot, at
        at, help = subnet.section.where("prefixes"), "give the subnet a shorter prefix"
        reserved = set(map(layout.slot_of, dhcp_servers))
        noun = f"addresses of {subnet}"
        pool = IdPool(f"hosts:{subnet}", noun, [layout.slots], at, help, reserved=reserved, strict=True)
        self.context.ids.assign(pool, list(claims.values()))
        for link, claim in claims.items():
            addresses, gateways = layout.addresses(claim.value)
            mtu, tag = subnet.tenant.section.mtu, subnet.vlan if subnet.links[link] else 0
            if tag:
                self._check_name(f"{link.attach.bond or link.ends[0].peer_port}.{tag}", link, subnet)
            membership = Membership(subnet.tenant.name, subnet.name, addresses, gateways, mtu, tag)
            for end in link.ends:
                end.memberships += (membership,)
                self._check_mtu(link, end, subnet.tenant)

    def _check_name(self, name: str, link: "HostLink", subnet: TenantSubnet) -> None:
        if len(name) > _LONGEST_NAME:
            message = (
                f"{link.host} would have the interface {name}, and Linux allows {_LONGEST_NAME} characters"
            )
            help = "give the NIC a shorter name, or put it in the subnet untagged"
            self.problems.add("tenant-port", message, subnet.section.where("tagged"), help)

    def _check_mtu(self, link: "HostLink", end: "End", tenant: Tenancy) -> None:
        settings, mtu = end.device.settings, tenant.section.mtu
        most = end.spec.mtu or (lossless_mtu(settings, self.document) if end.spec.lossless else settings.mtu)
        if most < mtu:
            message = f"the port for {link} has an MTU of {most}, and {tenant.name} has {mtu}"
            help = "raise the port's `mtu`, or lower the tenant's"
            self.problems.add("overlay-mtu", message, tenant.section.where("mtu"), help)

    def _guard_underlay(self) -> None:
        """From the underlay a host reaches the tunnel endpoints, so it must not land there by an omission."""
        ledger = self.context.ledger
        reverting = bool(ledger.restored)
        for device in self.context.topology.devices:
            before = ledger.before(device.path, _KEPT_OUT)
            for end in device.ends if before or device in self._on else ():
                if not end.in_underlay:
                    ledger.table(device.path, _KEPT_OUT)[end.key] = ""
                elif (
                    end.key in before and end.attach and "underlay" not in end.attach.given and not reverting
                ):
                    message = (
                        f"{end.peer_port} of {end.peer} is in no tenant now, and would join the underlay"
                    )
                    help = "add `underlay: false` to shut such ports, or `underlay: true` if this is meant"
                    self.problems.add("tenant-port", message, end.attach.at, help)

    def build(self, switch: Switch) -> None:
        device = switch.device
        if device not in self._on:
            return
        ports: dict[str, dict[str, Any]] = {}
        lags: dict[int, dict[str, Any]] = {}
        subinterfaces: list[Subinterface] = []
        origins: list[Origin] = []
        for link in self._on[device]:
            own = [end.port for end in link.ends if end.device is device and end.state not in ABSENT]
            if not own:
                continue
            subnets, memberships = self._subnets.get(link), link.ends[0].memberships
            if not subnets:
                ports |= {name: {"enabled": False, "vlan": 0} for name in own}
                continue
            if subnets[0].section.routed:
                fields, tagged = _routed(f"lag{link.lag}" if link.lag else own[0], memberships)
                subinterfaces += tagged
                origins += [
                    Origin(prefix, vrf=each.tenant) for each in memberships for prefix in _own_end(each)
                ]
                ports |= {name: {"mtu": fields["mtu"]} for name in own}
            else:
                fields = _bridged(link, subnets)
            if link.lag:
                lags[link.lag] = fields
            else:
                ports[own[0]] = fields
        switch.change_ports(ports)
        switch.fields["lags"] = tuple(
            replace(lag, **lags.get(lag.id, {})) for lag in switch.fields.get("lags", ())
        )
        switch.add("subinterfaces", subinterfaces)
        if origins:
            bgp = switch.fields["bgp"]
            switch.fields["bgp"] = replace(bgp, origins=(*bgp.origins, *origins))

    def record_network(self) -> Entries:
        found: Entries = {}
        for tenant in self.document.tenants.values():
            for subnet in tenant.subnets.values():
                if subnet.tagged:
                    found.setdefault(
                        f"network:{'subinterfaces' if subnet.routed else 'trunks'}", subnet.where("tagged")
                    )
        return found


def _bridged(link: "HostLink", subnets: Sequence[TenantSubnet]) -> dict[str, Any]:
    """The fields of a port or a LAG in stretched subnets."""
    untagged = next((subnet.vlan for subnet in subnets if not subnet.links[link]), 0)
    return {"vlan": untagged, "tagged": tuple(sorted(each.vlan for each in subnets if each.links[link]))}


def _routed(name: str, memberships: Sequence[Membership]) -> tuple[dict[str, Any], list[Subinterface]]:
    """The fields of a port or a LAG in routed subnets, and a subinterface for each tag."""
    fields: dict[str, Any] = {"vlan": 0, "mtu": max(each.mtu for each in memberships)}
    subinterfaces = []
    for each in memberships:
        if each.tag:
            subinterfaces.append(Subinterface(name, each.tag, _own_end(each), each.mtu, each.tenant))
        else:
            fields |= {"addresses": _own_end(each), "vrf": each.tenant}
    return fields, subinterfaces


def _own_end(membership: Membership) -> tuple[str, ...]:
    """The switch's addresses on a routed link."""
    return tuple(f"{gateway}/{31 if family_of(gateway) == 4 else 127}" for gateway in membership.gateways)
