"""Ports and their breakouts, bonds, subinterfaces, the loopback, and the bridge with its VLANs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from netwright_compiler.gsc import Gsc, Lag, Port, Subinterface, Vlan, family_of
from netwright_vendors.api.accepted import range_check
from netwright_vendors.api.platform import Unrenderable, require_mtu
from netwright_vendors.formats import lanes
from netwright_vendors.platforms.cumulus.render.names import BRIDGE, Names, cage_name, described
from netwright_vendors.platforms.cumulus.tree import Part, each_of

_SPEEDS = (1, 10, 25, 40, 50, 100, 200, 400, 800)
_SPLITS = (1, 2, 4, 8)
_MAX_MTU = 9216
_RESERVED_VLANS = range(3725, 4000)
_FEC = {"none": "off", "fc": "baser", "rs": "rs"}


def parts(gsc: Gsc, names: Names) -> Iterator[Part]:
    _require_ranges(gsc)
    # A port of a tenant's VLAN is always a trunk, so that adding a tagged VLAN does not change its mode.
    trunked = {vlan.id for vlan in gsc.vlans if vlan.vrf}
    members = defaultdict(list)
    found: dict[str, Part] = {"lo": {"type": "loopback", **addressed(gsc.loopbacks + gsc.virtual_ips)}}
    for port in gsc.ports:
        members[port.lag].append(names[port.name])
        if port.lane:
            found |= _breakout(gsc, port)
        found[names[port.name]] = {"type": "swp", **_link(gsc, port), **_bridged(port, trunked)}
    for lag in gsc.lags:
        bond = {"member": each_of(members[lag.id]), "mode": "lacp", "lacp-rate": "fast"}
        found[names[lag.name]] = {"type": "bond", "bond": bond, **_common(lag), **_bridged(lag, trunked)}
    for each in gsc.subinterfaces:
        tagging = {"type": "sub", "base-interface": names[each.parent], "vlan": each.tag}
        found[names[each.name]] = tagging | _common(each)
    found |= {vlan.name: _gateway(gsc, vlan) for vlan in gsc.vlans}
    yield {"interface": found}
    if gsc.vlans:
        vlans = each_of(vlan.id for vlan in gsc.vlans)
        yield {"bridge": {"domain": {BRIDGE: {"type": "vlan-aware", "untagged": "none", "vlan": vlans}}}}


def addressed(addresses: Iterable[str], key: str = "address") -> dict[str, Part]:
    found: dict[str, Part] = {}
    for address in addresses:
        found.setdefault(f"ipv{family_of(address)}", {key: {}})[key][address] = True
    return found


def _common(each: Port | Lag | Subinterface, **link: object) -> dict[str, object]:
    return {
        "description": described(each.description, 255),
        "link": {"mtu": each.mtu, **link},
        "vrf": each.vrf,
        **addressed(each.addresses),
    }


def _link(gsc: Gsc, port: Port) -> dict[str, object]:
    # Lanes above 25G always run their own code, and slow or copper ports have none to choose.
    chooses_fec = port.speed >= 25 and lanes.fec_clause(gsc.hardware, port)
    fec = chooses_fec and _FEC[port.fec]
    # Before 5.14, a stated speed turns negotiation off.
    negotiation = {"auto-negotiate": lanes.is_twisted_pair(gsc.hardware, port) and "enabled"}
    state = {"up" if port.enabled else "down": True}
    return _common(port, speed=f"{port.speed}G", fec=fec, state=state, **negotiation)


def _breakout(gsc: Gsc, port: Port) -> dict[str, Part]:
    width = {"lanes-per-port": str(lanes.lanes_apart(gsc.hardware, port))}
    cages = {port.cage: {f"{port.split}x": width}} | (
        {port.cage + 1: {"disabled": True}} if _blocks(gsc, port) else {}
    )
    return {
        cage_name(gsc.hardware, cage): {"type": "swp", "link": {"breakout": how}}
        for cage, how in cages.items()
    }


def _blocks(gsc: Gsc, port: Port) -> bool:
    """A Spectrum chip has ports for eight lanes of a cage only if the next cage gives up its own."""
    return port.split == 8 and gsc.hardware.chip.startswith("spectrum")


def _bridged(link: Port | Lag, trunked: set[int]) -> Part:
    if link.tagged or link.vlan in trunked:
        vlans = sorted({link.vlan, *link.tagged} - {0})
        mode: Part = {"untagged": link.vlan or "none", "vlan": each_of(vlans)}
    elif link.vlan:
        mode = {"access": link.vlan}
    else:
        return {}
    return {"bridge": {"domain": {BRIDGE: {**mode, "stp": {"admin-edge": "enabled"}}}}}


def _gateway(gsc: Gsc, vlan: Vlan) -> Part:
    found = addressed(vlan.gateways)
    if vlan.vni and gsc.tunnel:
        anycast = {"mac-address": gsc.tunnel.gateway_mac, "state": "enabled", "vrr-state": {"up": True}}
        found = {family: {"vrr": {**addresses, **anycast}} for family, addresses in found.items()}
    elif "ipv6" in found:
        managed = 6 in map(family_of, vlan.dhcp_relays) and "enabled"
        advertised = {"state": "enabled", "managed-config": managed, "other-config": managed}
        found["ipv6"] = {**found["ipv6"], "neighbor-discovery": {"router-advertisement": advertised}}
    tagging = {"type": "svi", "base-interface": BRIDGE, "vlan": vlan.id}
    return {**tagging, "link": {"mtu": vlan.mtu}, "vrf": vlan.vrf, **found}


@range_check
def _require_ranges(gsc: Gsc) -> None:
    cages = {port.cage for port in gsc.ports}
    for port in gsc.ports:
        lanes.require_link("cumulus", gsc.hardware, port, _SPEEDS)
        if port.split not in _SPLITS:
            message = f"cumulus breaks a cage into 2, 4 or 8 ports, not {port.split}"
            raise Unrenderable(message, feature="port.speed", item=port.name, help="choose another breakout")
        if _blocks(gsc, port) and (port.cage % 2 == 0 or port.cage + 1 in cages):
            message = (
                f"cumulus breaks cage {port.cage} into 8 ports only if it is odd and the next one is empty"
            )
            help = "use a breakout into 2 or 4 ports, or a port map that keeps these to odd cages"
            raise Unrenderable(message, feature="port.speed", item=port.name, help=help)
    for mtu in {each.mtu for each in gsc.ports} | {each.mtu for each in gsc.vlans}:
        require_mtu("cumulus", mtu, _MAX_MTU)
    used = [(vlan.id, "tenants" if vlan.vrf else "vlan") for vlan in gsc.vlans]
    for vlan, feature in (*used, *((vrf.vlan, "tenants") for vrf in gsc.vrfs)):
        if vlan in _RESERVED_VLANS:
            message = f"cumulus keeps the VLANs 3725 to 3999 for itself, and so cannot take {vlan}"
            raise Unrenderable(message, feature=feature, help="choose a VLAN outside that range")
