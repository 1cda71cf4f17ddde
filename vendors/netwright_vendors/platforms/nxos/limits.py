"""The values that a Nexus 9000 takes, where the intent's language allows more.

docs/platforms/nxos.md says which figures are documented, and which are assumed.
"""

import re
from collections import Counter

from netwright_compiler.gsc import Bgp, Gsc, Hardware, Lag, Management, Port, Roce, User, Vrf, family_of
from netwright_compiler.gsc.interfaces import tenant_addresses
from netwright_vendors.api.accepted import range_check
from netwright_vendors.api.platform import Unrenderable, require_mtu, require_range
from netwright_vendors.formats.lanes import require_link
from netwright_vendors.formats.matching import widest_multipath
from netwright_vendors.formats.text.routemaps import FINAL_DENY
from netwright_vendors.platforms.nxos.releases import LOAD_BALANCING, MULTIHOMING

LARGEST_MTU = 9216
MOST_PATHS = 128
NOTICE_QUEUE = 7  # the only one that can be served first on its own

_FIRST_RESERVED_VLAN = 3968
_RESERVED_VLANS = 128
_SPEEDS = (1, 10, 25, 40, 50, 100, 200, 400, 800)
_SPLITS = (1, 2, 4, 8)
_SYSTEM_ACCOUNTS = re.compile(
    "adm|bin|daemon|ftp|ftpuser|games|gdm|gopher|halt|lp|mail|mailnull|man|mtsuser|news|nobody|nscd|operator"
    "|root|rpc|rpcuser|shutdown|sync|sys|uucp|xfs"
)


def runs_evpn(gsc: Gsc) -> bool:
    return bool(gsc.tunnel or (gsc.bgp and any(neighbor.evpn for neighbor in gsc.bgp.neighbors)))


def is_multihomed(gsc: Gsc) -> bool:
    return any(lag.segment for lag in gsc.lags)


def has_vnis_without_vlans(gsc: Gsc) -> bool:
    """Multihoming needs this newer kind of routed VNI.

    Changing the kind interrupts every tenant, so a switch that may get such a bond has it from the start.
    """
    if is_multihomed(gsc):
        return True
    is_recent = _may_run(gsc, MULTIHOMING)
    return bool(gsc.tunnel and gsc.tunnel.paired and family_of(gsc.tunnel.source) == 4 and is_recent)


def _may_run(gsc: Gsc, release: tuple[int, int]) -> bool:
    """Whether the release that the switch states, if any, is this one or later."""
    stated = tuple(map(int, re.findall(r"\d+", gsc.release)[:2]))
    return not stated or stated >= release


def loopback_number(vrf: Vrf) -> int:
    """NX-OS has 1,024 loopbacks. Taken from the VRF's VLAN, the number stays when other VRFs come and go."""
    return 10 + vrf.vlan % 1000


@range_check
def require_within(gsc: Gsc) -> None:
    _vlans(gsc)
    _tenants(gsc)
    _filters(gsc)
    for port in gsc.ports:
        _port(gsc.hardware, port)
    for lag, count in Counter(port.lag for port in gsc.ports if port.lag).items():
        _at_most(f"ports in port-channel{lag}", count, 32, "bonds")
    if gsc.bgp:
        _bgp(gsc.bgp)
    for policy in gsc.policies:
        _at_most(f"terms in {policy.name}", len(policy.terms), FINAL_DENY // 10 - 1, "policy", policy.name)
        for term in policy.terms:
            item = f"{policy.name} {term.name}"
            _at_most("communities to add in a term", len(term.add_communities), 32, "policy.add", item)
    if gsc.roce:
        _roce(gsc.roce)
        if gsc.roce.load_balancing != "hash" and not _may_run(gsc, LOAD_BALANCING):
            message = f"nxos {gsc.release} has no dynamic load balancing"
            raise Unrenderable(message, feature="load-balancing", help="use 10.5(1) or later, or `hash`")
    _management(gsc.management)


def _at_most(what: str, count: int, most: int, feature: str, item: str = "") -> None:
    if count > most:
        message = f"nxos takes at most {most} {what}, not {count}"
        raise Unrenderable(message, feature=feature, item=item, help=f"use {most} or fewer")


def _mtu(mtu: int, feature: str, item: str = "") -> None:
    require_mtu("nxos", mtu, LARGEST_MTU)
    if mtu % 2:
        message = f"nxos takes only an even MTU, not {mtu}"
        raise Unrenderable(message, feature=feature, item=item, help=f"write {mtu - 1} or {mtu + 1}")


def _vlans(gsc: Gsc) -> None:
    moved = re.search(r"(?m)^system vlan (\d+) reserve", "\n".join(snippet.text for snippet in gsc.snippets))
    first = int(moved[1]) if moved else _FIRST_RESERVED_VLAN
    numbers = [(vlan.id, vlan.vrf) for vlan in gsc.vlans] + [(vrf.vlan, vrf.name) for vrf in gsc.vrfs]
    for number, tenant in numbers + [(each.tag, each.vrf) for each in gsc.subinterfaces]:
        # Wherever the block of reserved VLANs lies, the last two stay reserved.
        if first <= number < first + _RESERVED_VLANS or number > 4092:
            start, last = (4093, 4095) if number > 4092 else (first, min(first + _RESERVED_VLANS - 1, 4092))
            message = f"nxos keeps the VLANs {start} to {last} for itself, and so cannot use {number}"
            feature = "tenants" if tenant else "vlan"
            raise Unrenderable(message, feature=feature, item=tenant, help="choose another VLAN")
    for each in gsc.subinterfaces:
        _mtu(each.mtu, "tenants" if each.vrf else "subinterfaces", each.vrf)
        require_range("nxos", "a subinterface's tag", each.tag, 2, 4092, feature="subinterfaces")
    for vlan in gsc.vlans:
        _mtu(vlan.mtu, "tenants" if vlan.vrf else "mtu", vlan.vrf)
        for family in (4, 6):
            count = sum(family_of(server) == family for server in vlan.dhcp_relays)
            _at_most(f"IPv{family} DHCP servers on a VLAN", count, 32, "dhcp-relay")


def _tenants(gsc: Gsc) -> None:
    if not gsc.tunnel:
        return
    if is_multihomed(gsc) and family_of(gsc.tunnel.source) == 6:
        message = "nxos has no EVPN multihoming over IPv6 tunnels, and Netwright does not use vPC"
        help = "give the switches IPv4 loopbacks, or use routed hosts with `bgp` in place of the bond"
        raise Unrenderable(message, feature="multihoming", help=help)
    taken: dict[int, str] = {}
    for vrf in (each for each in gsc.vrfs if each.loopbacks):
        if (other := taken.setdefault(loopback_number(vrf), vrf.name)) != vrf.name:
            message = f"nxos would give {other} and {vrf.name} the same loopback{loopback_number(vrf)}"
            help = "keep `overlay.vrf_vlans` within 1,000 numbers in a row"
            raise Unrenderable(message, feature="tenants", item=vrf.name, help=help)
    tenants = tenant_addresses(gsc)
    for address in (each.partition("/")[0] for each in (*gsc.management.addresses, *gsc.loopbacks)):
        if tenant := tenants.get(address):
            message = f"nxos guards SSH by address, and has {address} both for itself and in {tenant}"
            raise Unrenderable(message, feature="tenants", item=tenant, help="give the tenant another prefix")


def _filters(gsc: Gsc) -> None:
    holders: tuple[Port | Lag, ...] = (*gsc.ports, *gsc.lags) if gsc.acls else ()
    for each in holders:
        if each.acl_out and (each.vlan or each.tagged):
            message = f"nxos cannot filter what leaves a bridged port, as {each.acl_out} would"
            raise Unrenderable(message, feature="acl", item=each.acl_out, help="put the ACL on the subnet")
    for acl in gsc.acls:
        if acl.name.startswith("netwright-"):
            message = f"on nxos, names such as {acl.name} are kept for Netwright's own ACLs"
            raise Unrenderable(message, feature="acl", item=acl.name, help="choose another name")
        for rule in (each for each in acl.rules if each.protocol == 0):
            message = f"nxos reads the protocol 0 of the rule {rule.name} as every protocol"
            raise Unrenderable(message, feature="acl", item=acl.name, help="remove the rule")


def _port(hardware: Hardware, port: Port) -> None:
    _mtu(port.mtu, "port.mtu", port.name)
    require_link("nxos", hardware, port, _SPEEDS)
    if port.split not in _SPLITS:
        message = f"nxos splits a cage into 2, 4 or 8 ports, not {port.split}"
        raise Unrenderable(message, feature="breakout", help="choose another breakout")


def _bgp(bgp: Bgp) -> None:
    if bgp.max_paths > MOST_PATHS < widest_multipath(bgp):
        message = f"nxos spreads traffic over at most {MOST_PATHS} paths, not {bgp.max_paths}"
        raise Unrenderable(message, feature="max-paths", help="lower the number of paths")
    for group in bgp.groups:
        if bfd := group.bfd:
            for what, key, value, least, most in (
                ("a BFD interval in ms", "interval_ms", bfd.interval_ms, 50, 999),
                ("a BFD multiplier", "multiplier", bfd.multiplier, 1, 50),
            ):
                require_range("nxos", what, value, least, most, feature=f"bfd.{key}", item=group.name)


def _roce(roce: Roce) -> None:
    require_range("nxos", "a lossless priority", roce.priority, 1, NOTICE_QUEUE - 1, feature="roce.priority")
    for key, value in (("ecn_min_kb", roce.ecn_min_kb), ("ecn_max_kb", roce.ecn_max_kb)):
        require_range("nxos", "an ECN threshold in kB", value, 1, 51_200, feature=f"roce.{key}")
    # A policy map's name holds 40, and the longest ending that a profile's name is given is `-network`.
    _at_most("characters in the name of a RoCE profile", len(roce.name), 32, "roce")


def _management(management: Management) -> None:
    for user in management.users:
        _user(user)
    _at_most("characters in a domain name", len(management.domain), 64, "domain")
    _at_most("name servers", len(management.dns), 6, "dns")
    _at_most("log servers", len(management.syslog), 8, "syslog")
    _at_most("time servers", len(management.ntp), 64, "ntp")
    for protocol in ("tacacs", "radius"):
        count = sum(server.protocol == protocol for server in management.aaa)
        _at_most(f"{protocol.upper()} servers", count, 64, protocol)


def _user(user: User) -> None:
    _at_most("characters in a user's name", len(user.name), 28, "users", user.name)
    if len(user.ssh_keys) > 1:
        fault, help = f"holds one SSH key a user, and {user.name} has {len(user.ssh_keys)}", "remove a key"
    elif _SYSTEM_ACCOUNTS.fullmatch(user.name):
        fault, help = f"keeps the user name {user.name} for itself", "choose another name"
    elif user.name.isdecimal() or not user.name[0].isalnum():
        fault = f"takes no user name that is a number or starts with `_`, such as {user.name}"
        help = "choose another name"
    elif user.name == "admin" and user.role != "admin":
        fault, help = "cannot take the role of admin from the user admin", "give the viewer another name"
    else:
        return
    raise Unrenderable(f"nxos {fault}", feature="users", item=user.name, help=help)
