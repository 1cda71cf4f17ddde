"""Puts hosts in their tenants' subnets: their addresses, and the interfaces that face them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from ipaddress import ip_address
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from netwright_compiler.base import limits
from netwright_compiler.base.ids import IdClaim, IdPool
from netwright_compiler.base.sources import Location
from netwright_compiler.features.feature import Feature, Switch
from netwright_compiler.features.provenance import Entries
from netwright_compiler.features.tenants import Subnet, Tenancy, TenantSubnet, tenant_groups
from netwright_compiler.gsc import ABSENT, Origin, Subinterface
from netwright_compiler.intent import values as v
from netwright_compiler.intent.decoding import Keys, key
from netwright_compiler.model import Membership

if TYPE_CHECKING:
    from netwright_compiler.topology.hosts import HostLink
    from netwright_compiler.topology.parts import Device

_KEPT_OUT = "outside-underlay"  # the table of the allocations that lists the cables which are not in it
_MOST_HOSTS = 1 << 24


class UnderlayUse(Keys):
    underlay: v.Flag = key("False shuts the ports of NICs that are in no tenant.", True)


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
            for subnet in subnets:
                subnet.tenant.switches |= dict.fromkeys(e.device for e in link.ends if e.state not in ABSENT)

    def _deal(self, tenants: Sequence[Tenancy]) -> None:
        """Each rack's hosts go to the tenants in turn. If tenants are left, the next rack continues."""
        selected = [list(self._selected(subnet.section)) for subnet in tenants[0].subnets]
        sizes: dict[str, int] = {}
        chosen = {link for links in selected for link, _, _ in links} if tenants[1:] else ()
        for link in self.context.hosts.links if chosen else ():
            if link in chosen:
                rack, index = link.place
                sizes[rack] = max(index, sizes.get(rack, 0))
        starts, start = {}, 0
        for rack, size in sizes.items():
            starts[rack] = start if size < len(tenants) else 0
            start += size
        for number, links in enumerate(selected):
            for link, tagged, at in links:
                rack, index = link.place
                subnet = tenants[(starts.get(rack, 0) + index - 1) % len(tenants)].subnets[number]
                if link not in subnet.links:
                    self._subnets[link].append(subnet)
                if subnet.links.setdefault(link, tagged) != tagged:
                    message = f"{link} is in {subnet} both untagged and tagged"
                    self.problems.add("tenant-port", message, at, "keep one")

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
        elif link.devices[1:] and not (self.document.tenants or self.document.overlay):
            message = f"the bond {link} leads to two switches, which takes EVPN multihoming"
            self.problems.add("tenant-port", message, link.attach.where("bond"), "put the hosts in a tenant")
        for end in link.ends:
            if (subnets or end.follows) and end.pins and (end.pins.addresses or end.pins.host_addresses):
                message = f"the cable to {end.peer_port} of {link.host} has no addresses of its own to pin"
                help = "use the subnet's `addresses`" if subnets else "pin the bond's first cable"
                self.problems.add("bad-pin", message, end.pins.at, help)

    def prepare(self) -> None:
        """Runs after `evpn` has allocated the VLANs."""
        for tenant in self.context.tenants.values():
            for subnet in tenant.subnets:
                self._address(subnet)
        self._guard_underlay()

    def _address(self, subnet: TenantSubnet) -> None:
        """A host's slot is its offset in both prefixes, or in a routed subnet that of its /31 and /127."""
        section = subnet.section
        prefixes = sorted(section.prefixes, key=lambda prefix: prefix.version)
        size = min(_MOST_HOSTS, *(prefix.num_addresses for prefix in prefixes))
        step, slots = (2, range(1, size // 2)) if section.routed else (1, range(2, size - 1))

        def slot_of(text: str) -> int:
            address = ip_address(text)
            return next(((int(address) - int(p[0])) // step for p in prefixes if address in p), 0)

        claims = {link: IdClaim(link.key, str(link), link.devices[0].path) for link in subnet.links}
        for text, address in section.addresses.items():
            at = section.where("addresses", text)
            links = [link for link in self.context.hosts.select(text, at) if link in claims]
            if len(links) == 1 and slot_of(address) in slots and (step == 1 or int(ip_address(address)) % 2):
                claims[links[0]].value, claims[links[0]].pin = slot_of(address), at
            elif len(links) == 1:
                help = "choose an odd address; the switch has the even one" if section.routed else ""
                message = f"no host can have {address} in {subnet}"
                self.problems.add(
                    "bad-pin", message, at, help or "choose one after the gateway, which is the first"
                )
            elif links or subnet.tenant.section.count is None:
                message = f"`{text}` selects {len(links)} NICs of {subnet}, and an address belongs to one"
                self.problems.add("bad-pin", message, at, "name one host of the subnet, or one NIC")
        servers = {slot_of(server) for each in subnet.tenant.subnets for server in each.section.dhcp_relays}
        at, help = section.where("prefixes"), "give the subnet a shorter prefix"
        pool = IdPool(
            f"hosts {subnet}", f"addresses of {subnet}", [slots], at, help, reserved=servers, strict=True
        )
        self.context.ids.assign(pool, list(claims.values()))
        for link, claim in claims.items():
            first = step * claim.value
            if section.routed:
                addresses = [f"{prefix[first + 1]}/{prefix.max_prefixlen - 1}" for prefix in prefixes]
            else:
                addresses = [f"{prefix[first]}/{prefix.prefixlen}" for prefix in prefixes]
            gateways = tuple(str(prefix[first if section.routed else 1]) for prefix in prefixes)
            mtu, tag = subnet.tenant.section.mtu, subnet.vlan if subnet.links[link] else 0
            membership = Membership(subnet.tenant.name, subnet.name, tuple(addresses), gateways, mtu, tag)
            for end in link.ends:
                end.memberships += (membership,)
                if (most := end.spec.mtu or end.device.settings.mtu) < mtu:
                    message = f"the port for {link} has an MTU of {most}, and {subnet.tenant.name} has {mtu}"
                    help = "raise the port's `mtu`, or lower the tenant's"
                    self.problems.add("overlay-mtu", message, subnet.tenant.section.where("mtu"), help)

    def _guard_underlay(self) -> None:
        """From the underlay a host reaches the tunnel endpoints, so it must not land there by an omission."""
        ledger = self.context.ledger
        for device in self.context.topology.devices:
            before = ledger.before(device.path, _KEPT_OUT)
            for end in device.ends if before or device in self._on else ():
                if not end.in_underlay:
                    ledger.table(device.path, _KEPT_OUT)[end.key] = ""
                elif (
                    end.key in before
                    and end.attach
                    and "underlay" not in end.attach.given
                    and not ledger.restored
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
            if not (memberships := link.ends[0].memberships):
                ports |= {name: {"enabled": False, "vlan": 0} for name in own}
            elif own and not self._subnets[link][0].section.routed:
                vlans = sorted((subnet.vlan, subnet.links[link]) for subnet in self._subnets[link])
                untagged = next((vlan for vlan, tagged in vlans if not tagged), 0)
                fields = {"vlan": untagged, "tagged": tuple(vlan for vlan, tagged in vlans if tagged)}
                ports |= {} if link.lag else {own[0]: fields}
                lags[link.lag] = fields
            elif own:
                parent = f"lag{link.lag}" if link.lag else own[0]
                largest = max(each.mtu for each in memberships)
                fields = {"vlan": 0, "mtu": largest}
                for each in memberships:
                    subnets = tuple(f"{hop}/{31 if '.' in hop else 127}" for hop in each.gateways)
                    origins += [Origin(prefix, vrf=each.tenant) for prefix in subnets]
                    if each.tag:
                        subinterfaces.append(Subinterface(parent, each.tag, subnets, each.mtu, each.tenant))
                    else:
                        fields |= {"addresses": subnets, "vrf": each.tenant}
                ports |= {name: {"mtu": largest} if link.lag else fields for name in own}
                lags[link.lag] = fields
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
