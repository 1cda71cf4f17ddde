"""EVPN over VXLAN: the overlay's sessions, and each leaf's tunnel endpoint, VRFs and stretched VLANs.

EVPN runs on the eBGP sessions that the links already have. A dead or drained leaf's routes are then withdrawn
hop by hop, however its loopback is aggregated, and no spine has to know which leaves have tenants.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from ipaddress import IPv4Address, ip_interface
from itertools import pairwise
from string import digits
from typing import TYPE_CHECKING, Annotated, ClassVar

from msgspec.structs import replace

from netwright_compiler.base.ids import IdClaim, IdPool
from netwright_compiler.base.sources import Location
from netwright_compiler.features.feature import Feature, Switch
from netwright_compiler.features.provenance import Entries, Named, SwitchSources
from netwright_compiler.features.tenants import Tenancy, TenantSubnet
from netwright_compiler.gsc import ABSENT, Gsc, Level, Origin, StaticRoute, Tunnel, Vlan, Vni, Vrf
from netwright_compiler.intent import values as v
from netwright_compiler.intent.decoding import Keys, Section, key

if TYPE_CHECKING:
    from netwright_compiler.topology.parts import Device

_BOUNDS = {"vnis": range(1, 2**24 - 1), "vlans": range(2, 4095), "vrf_vlans": range(2, 4095)}


class EvpnSettings(Keys):
    evpn: v.Flag = key("False keeps the switch out of the overlay.", True)
    vxlan_guard: v.Flag = key(
        "False lets its hosts and peers in the underlay send VXLAN into any tenant.", True
    )


class Overlay(Section):
    shorthand: ClassVar[str] = "enabled"
    enabled: v.Flag = key("`overlay: true` is short for this.", True)
    vnis: tuple[v.Spans, ...] = key("The pool of VNIs; 10000-999999 by default.", ((range(10_000, 10**6),),))
    # EOS takes VLANs from 1006 up for its routed ports, and others keep those from 3725 up for themselves.
    vlans: tuple[v.Spans, ...] = key(
        "The pool of the subnets' VLANs; 100-999 and 1600-2999 by default.",
        ((range(100, 1000), range(1600, 3000)),),
    )
    vrf_vlans: tuple[v.Spans, ...] = key(
        "The VLANs that each switch keeps for its VRFs; 3000-3699 by default.", ((range(3000, 3700),),)
    )
    gateway_mac: v.Mac = key("The MAC address of every anycast gateway.", "02:00:00:00:00:01")
    target_asn: Annotated[int, v.whole(1, 65_534)] = key("The first half of every route target.", 65_000)

    def ranges(self, name: str) -> list[range]:
        return sorted((span for spans in getattr(self, name) for span in spans), key=lambda span: span.start)


class EvpnFeature(Feature):
    def check(self) -> None:
        self._overlay = overlay = self.document.overlay or Overlay()
        for name, bounds in _BOUNDS.items():
            if any(span[0] not in bounds or span[-1] not in bounds for span in overlay.ranges(name)):
                message = f"`{name}` must lie between {bounds[0]} and {bounds[-1]}"
                self.problems.add("bad-value", message, overlay.where(name), "narrow the range")
        for names in (("vnis",), ("vlans", "vrf_vlans")):
            spans = sorted((span.start, span.stop) for name in names for span in overlay.ranges(name))
            if any(one[1] > other[0] for one, other in pairwise(spans)):
                message = f"the ranges of `{'` and `'.join(names)}` overlap"
                self.problems.add("bad-value", message, overlay.where(names[0]), "keep them apart")

    def check_topology(self) -> None:
        tenants = self.context.tenants
        self._enabled = bool(tenants) or (self.document.overlay is not None and self._overlay.enabled)
        self.context.has_overlay = self._enabled
        if tenants and not self._overlay.enabled:
            message = "the overlay is turned off, and the tenants need it"
            self.problems.add("bad-value", message, self._overlay.at, "remove `overlay: false`")
        for device in self.context.topology.devices if self._enabled else ():
            if (block := device.block.confederation) and device.settings.evpn:
                help = "turn the confederation off, or give its switches `evpn: false`"
                at = block.type.where("confederation")
                self.problems.add("not-modelled", "EVPN cannot run through a confederation", at, help)

    def prepare(self) -> None:
        self._vrfs: dict[Device, dict[Tenancy, int]] = {}  # each with the VLAN that it takes there
        self._vlans: dict[Device, dict[TenantSubnet, None]] = defaultdict(dict)
        self._loopbacks: dict[tuple[Tenancy, Device], tuple[str, ...]] = {}
        if not self._enabled:
            return
        tenants = list(self.context.tenants.values())
        self._assign_vnis(tenants)
        self._assign_vlans([subnet for tenant in tenants for subnet in tenant.subnets])
        own: dict[Device, list[Tenancy]] = defaultdict(list)
        for tenant in tenants:
            self._assign_loopbacks(tenant)
            for device in tenant.switches:
                own[device].append(tenant)
            for subnet in (each for each in tenant.subnets if not each.section.routed):
                for end in (end for link in subnet.links for end in link.ends if end.state not in ABSENT):
                    self._vlans[end.device][subnet] = None
        for device, served in own.items():
            self._assign_vrfs(device, served)
            self._check_switch(device, self._vrfs[device])

    def _pool(
        self, name: str, noun: str, reserved: Sequence[int] = (), switches: Sequence[str] = ()
    ) -> IdPool:
        at = self._overlay.where(name) if self._overlay.given else self.document.where("tenants")
        ranges, help = self._overlay.ranges(name), f"widen `overlay.{name}`"
        help += ", or put fewer tenants on it" if switches else ""
        return IdPool(name, noun, ranges, at, help, switches, reserved, shares_pins=name == "vlans")

    def _assign_vrfs(self, device: "Device", served: Sequence[Tenancy]) -> None:
        """A partner's VRF must be there to take routes from, even if it has no interface on the switch."""
        tenants = dict.fromkeys(each for tenant in served for each in (tenant, *tenant.partners))
        claims = {each: IdClaim(each.name, f"the tenant {each.name}", device.path) for each in tenants}
        in_use = [device.settings.vlan, *(subnet.vlan for subnet in self._vlans.get(device, ()))]
        pool = self._pool("vrf_vlans", f"VLANs for the VRFs of {device.path}", in_use, [device.path])
        self.context.ids.assign(pool, list(claims.values()))
        if not all(claim.value for claim in claims.values()):
            # Going on would cost as much again on each switch of a tenant with thousands of partners.
            self.problems.check()
        self._vrfs[device] = {tenant: claim.value for tenant, claim in claims.items()}

    def _assign_vnis(self, tenants: Sequence[Tenancy]) -> None:
        claims: dict[Tenancy | TenantSubnet, IdClaim] = {}
        for tenant in tenants:
            claims[tenant] = _claim(tenant.name, "tenant", tenant.section, "vni")
            for subnet in (each for each in tenant.subnets if not each.section.routed):
                claims[subnet] = _claim(str(subnet), "subnet", subnet.section, "vni")
        self.context.ids.assign(self._pool("vnis", "VNIs"), list(claims.values()))
        for owner, claim in claims.items():
            owner.vni = claim.value

    def _assign_vlans(self, subnets: Sequence[TenantSubnet]) -> None:
        claims = {
            each: _claim(str(each), "subnet", each.section, "vlan")
            for each in subnets
            if each.section.tagged or not each.section.routed
        }
        racks = list({device.settings.vlan for device in self.context.topology.devices})
        self.context.ids.assign(self._pool("vlans", "VLANs", racks), list(claims.values()))
        tags: dict[tuple[object, int], TenantSubnet] = {}
        for subnet, claim in claims.items():
            subnet.vlan = claim.value
            if not (subnet.section.routed and subnet.vlan):
                continue
            for link in (link for link, tagged in subnet.links.items() if tagged):
                if (first := tags.setdefault((link, subnet.vlan), subnet)) is not subnet:
                    message = f"{link} has the tag {subnet.vlan} for both {first} and {subnet}"
                    self.problems.add("duplicate-vlan", message, subnet.section.where("vlan"), "pin another")

    def _assign_loopbacks(self, tenant: Tenancy) -> None:
        if not (pools := sorted(tenant.section.loopbacks, key=lambda prefix: prefix.version)):
            return
        claims = {device: IdClaim(f"{device.path}#", device.path, device.path) for device in tenant.switches}
        slots = range(1, min(2**24, *(pool.num_addresses for pool in pools)))
        at, noun = tenant.section.where("loopbacks"), f"loopbacks of {tenant.name}"
        pool = IdPool(f"loopbacks:{tenant.name}", noun, [slots], at, "give it a shorter prefix", strict=True)
        self.context.ids.assign(pool, list(claims.values()))
        for device, claim in claims.items():
            self._loopbacks[tenant, device] = tuple(f"{p[claim.value]}/{p.max_prefixlen}" for p in pools)

    def _check_switch(self, device: "Device", vrfs: Mapping[Tenancy, int]) -> None:
        if "bgp" not in device.protocols or not device.settings.evpn:
            tenant = next(iter(vrfs))
            message = f"{device.path} has a port in the tenant {tenant.name}, and does not run EVPN"
            help = "give it BGP links, and leave its `evpn` on"
            self.problems.add("tenant-port", message, tenant.section.at, help)
        users = {vlan: f"the VRF of {tenant.name}" for tenant, vlan in vrfs.items()}
        if device.settings.vlan in users and device.settings.vlan:
            message = (
                f"VLAN {device.settings.vlan} of {device.path} is kept for {users[device.settings.vlan]}"
            )
            self.problems.add("duplicate-vlan", message, device.settings.where("vlan"), "choose another")
        users[device.settings.vlan] = "its own `vlan`"
        for subnet in self._vlans.get(device, ()):
            if subnet.vlan and (other := users.setdefault(subnet.vlan, str(subnet))) != str(subnet):
                message = f"{device.path} has VLAN {subnet.vlan} for both {subnet} and {other}"
                self.problems.add(
                    "duplicate-vlan", message, subnet.section.where("vlan"), "pin another `vlan`"
                )

    def build(self, switch: Switch) -> None:
        if not (self._enabled and switch.device.settings.evpn and (bgp := switch.fields.get("bgp"))):
            return
        device = switch.device
        far = {
            e.port: e.far.device
            for e in switch.ends
            if e.far and e.far.device.settings.evpn and e.spec.protocol == "bgp"
        }
        transit = any(other.role.tier <= device.role.tier for other in far.values())
        # A link with two families has two sessions, and the first is enough.
        neighbors = tuple(
            replace(each, evpn=True) if far.pop(each.port, None) else each for each in bgp.neighbors
        )
        origins = self._add_tenants(switch) if device in self._vrfs else []
        switch.fields["bgp"] = replace(
            bgp, neighbors=neighbors, evpn_transit=transit, origins=(*bgp.origins, *origins)
        )

    def _add_tenants(self, switch: Switch) -> list[Origin]:
        """Returns the prefixes that the switch announces in its VRFs."""
        device = switch.device
        tenants = sorted(self._vrfs[device], key=lambda tenant: tenant.name)
        subnets = sorted(self._vlans.get(device, ()), key=lambda subnet: subnet.vlan)
        vrfs = [self._vrf(device, tenant) for tenant in tenants]
        switch.add("vrfs", vrfs)
        switch.add("vlans", [self._vlan(device, subnet) for subnet in subnets])
        discards = [
            StaticRoute(str(prefix), vrf=vrf.name)
            for tenant, vrf in zip(tenants, vrfs, strict=True)
            for prefix in dict.fromkeys(tenant.discards)
            if device in tenant.switches and prefix.version in vrf.families
        ]
        switch.add("static_routes", discards)
        source = device.loopbacks[0].partition("/")[0]
        router_mac = "02:01:" + IPv4Address(device.router_id).packed.hex(":")
        switch.fields["tunnel"] = Tunnel(
            source, router_mac, self._overlay.gateway_mac, paired=bool(device.partner)
        )
        origins = [Origin(prefix, vrf=vrf.name) for vrf in vrfs for prefix in vrf.loopbacks]
        origins += [Origin(str(prefix), vrf=each.tenant.name) for each in subnets for prefix in each.prefixes]
        return origins

    def _vrf(self, device: "Device", tenant: Tenancy) -> Vrf:
        """A VRF that is on the switch only for its partners' sake imports nothing."""
        vlan = self._vrfs[device][tenant]
        partners = list(tenant.partners) if device in tenant.switches else []
        families = tuple(sorted(tenant.families.union(*(each.families for each in partners)))) or (4,)
        imports = tuple(sorted(each.name for each in partners))
        loopbacks = self._loopbacks.get((tenant, device), ())
        return Vrf(tenant.name, self._vni(device, tenant.vni, vlan), vlan, families, imports, loopbacks)

    def _vlan(self, device: "Device", subnet: TenantSubnet) -> Vlan:
        tenant, vni = subnet.tenant, self._vni(device, subnet.vni, subnet.vlan)
        gateways = tuple(f"{prefix[1]}/{prefix.prefixlen}" for prefix in subnet.prefixes)
        return Vlan(subnet.vlan, gateways, tenant.section.mtu, subnet.section.dhcp_relays, tenant.name, vni)

    def _vni(self, device: "Device", number: int, vlan: int) -> Vni:
        targets = (f"{self._overlay.target_asn}:{number}",)
        return Vni(number, f"{device.router_id}:{vlan}", targets, targets)

    def record_network(self) -> Entries:
        if not self._enabled:
            return {}
        found = {"network:evpn": self.document.where("overlay" if self.document.overlay else "tenants")}
        for entry, tenant in self.document.tenants.items():
            at = found[f"network:tenant {entry}"] = self.context.intent.places["tenants", entry]
            features = {"tenants": at, "ipv6-tunnels": at}
            features |= {"vrf-leaking": tenant.where("reaches")} if tenant.reaches else {}
            features |= {"vrf-loopbacks": tenant.where("loopbacks")} if tenant.loopbacks else {}
            for subnet in tenant.subnets.values():
                found |= {f"network:subnet {entry} {prefix}": subnet.at for prefix in subnet.prefixes}
                features |= {} if subnet.routed else {"stretched-subnets": subnet.at}
                features |= {"vrf-dhcp-relay": subnet.where("dhcp_relays")} if subnet.dhcp_relays else {}
            for name, at in features.items():
                found.setdefault(f"network:{name}", at)
        return found

    @staticmethod
    def locate(gsc: Gsc, sources: SwitchSources, name: str, key: str, item: str) -> Location | None:
        return (
            sources.setting(*(f"tenant {entry}" for entry in _entries(item))) if name == "tenants" else None
        )

    @staticmethod
    def provenance(gsc: Gsc, sources: SwitchSources) -> Iterator[Named]:
        for vlan in gsc.vlans:
            if vlan.vni:
                prefixes = [str(ip_interface(gateway).network) for gateway in vlan.gateways]
                at = sources.setting(*(f"subnet {entry} {prefixes[0]}" for entry in _entries(vlan.vrf)))
                yield Named(at, [*prefixes, *vlan.gateways, *vlan.dhcp_relays, *_marks(vlan.vni)])
        for vrf in gsc.vrfs:
            at = sources.setting(*(f"tenant {entry}" for entry in _entries(vrf.name)))
            yield Named(at, [vrf.name, *vrf.loopbacks, *_marks(vrf.vni)])

    @staticmethod
    def drain_switch(gsc: Gsc, level: Level) -> Gsc:
        """The tunnel's address is a loopback, which a drained switch still announces."""
        return replace(gsc, tunnel=replace(gsc.tunnel, drain=level)) if gsc.tunnel else gsc


def _claim(name: str, kind: str, section: Section, pin: str) -> IdClaim:
    value = getattr(section, pin)
    return IdClaim(name, f"the {kind} {name}", value=value or 0, pin=section.where(pin) if value else None)


def _entries(tenant: str) -> tuple[str, str]:
    """The keys under `tenants` that may have made a tenant: its name, with or without its index."""
    return tenant, tenant.rstrip(digits)


def _marks(vni: Vni) -> list[str]:
    return [str(vni.id), vni.route_distinguisher, *vni.export_targets]
