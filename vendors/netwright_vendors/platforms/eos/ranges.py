"""The values that EOS would refuse or misread. The sources are pyavd's schema and Arista's manual."""

from functools import partial

from netwright_compiler.gsc import Gsc, Lag, Management, Port, family_of
from netwright_vendors.api.accepted import range_check
from netwright_vendors.api.platform import Unrenderable, require_range
from netwright_vendors.formats.text.routemaps import FINAL_DENY
from netwright_vendors.formats.text.tree import overlaps
from netwright_vendors.platforms.eos.render.management import ACL
from netwright_vendors.platforms.eos.render.tenants import loopback_name

LAST_SEQUENCE = 65535
_FIRST_INTERNAL_VLAN = 1006
_RESERVED_VRFS = ("default", "all")
_require = partial(require_range, "eos")


@range_check
def require(gsc: Gsc) -> None:
    _bgp(gsc)
    _vlans(gsc)
    _bonds(gsc)
    _tenants(gsc)
    _acls(gsc)
    _management(gsc.management)
    if roce := gsc.roce:
        _require("an ECN threshold in kB", roce.ecn_min_kb, 1, 256_000, feature="roce.ecn_min_kb")
        _require("an ECN threshold in kB", roce.ecn_max_kb, 1, 256_000, feature="roce.ecn_max_kb")


def _bgp(gsc: Gsc) -> None:
    if not (bgp := gsc.bgp):
        return
    _require("a number of paths", bgp.max_paths, 1, 600, feature="max-paths")
    for name, bfd in ((group.name, group.bfd) for group in bgp.groups):
        if bfd:
            _require(
                "a BFD interval in ms", bfd.interval_ms, 50, 60_000, feature="bfd.interval_ms", item=name
            )
            _require("a BFD multiplier", bfd.multiplier, 3, 50, feature="bfd.multiplier", item=name)
    most = LAST_SEQUENCE - FINAL_DENY
    for policy in gsc.policies:
        _require("a number of terms", len(policy.terms), 0, most, feature="policy", item=policy.name)
    for each in gsc.prefix_lists:
        _require(
            "a number of rules", len(each.rules), 0, LAST_SEQUENCE, feature="prefix-list", item=each.name
        )


def _vlans(gsc: Gsc) -> None:
    if not gsc.vlans:
        return
    links: tuple[Port | Lag, ...] = (*(port for port in gsc.ports if not port.lag), *gsc.lags)
    routed = sum(not (each.vlan or each.tagged) for each in links) + len(gsc.subinterfaces)
    last = _FIRST_INTERNAL_VLAN + routed - 1
    own = (*(snippet.text for snippet in gsc.snippets), *gsc.unmanaged)
    for vlan in gsc.vlans:
        helpers = sum(":" not in server for server in vlan.dhcp_relays)
        _require("a number of DHCP servers", helpers, 0, 16, feature="dhcp-relay")
        if _FIRST_INTERNAL_VLAN <= vlan.id <= last and not any("vlan internal" in text for text in own):
            raise Unrenderable(
                f"eos needs the VLANs {_FIRST_INTERNAL_VLAN} to {last} for its routed ports",
                feature="vlan",
                help="choose a lower VLAN, or move that range with `vlan internal order` in a snippet",
            )


def _bonds(gsc: Gsc) -> None:
    stretched = {vlan.id for vlan in gsc.vlans if vlan.vni}
    for lag in gsc.lags:
        _require("a LAG number", lag.id, 1, 2000, feature="bonds")
        vlans = {lag.vlan, *lag.tagged} - {0}
        if lag.segment and not (vlans and vlans <= stretched):
            message = f"eos bonds to two switches only in stretched subnets, and {lag.name} is outside them"
            raise Unrenderable(message, feature="multihoming", help="bond to one switch; MLAG is not used")


def _tenants(gsc: Gsc) -> None:
    loopbacks: dict[str, str] = {}
    for vrf in gsc.vrfs:
        if vrf.name in (*_RESERVED_VRFS, "instance"):
            message = f"eos reserves the VRF name {vrf.name}"
            raise Unrenderable(message, feature="tenants", item=vrf.name, help="choose another name")
        if entry := next((e for e in gsc.unmanaged if overlaps(e, f"management ssh vrf {vrf.name}")), ""):
            message = f"with `{entry}` unmanaged, eos would let the hosts of {vrf.name} reach its SSH server"
            help = "name only the settings to keep, such as `management ssh idle-timeout`"
            raise Unrenderable(message, feature="unmanaged", help=help)
        if vrf.loopbacks and (other := loopbacks.setdefault(loopback_name(vrf), vrf.name)) != vrf.name:
            message = f"eos would give both {other} and {vrf.name} the interface {loopback_name(vrf)}"
            help = "keep `overlay.vrf_vlans` within 1,000 consecutive numbers"
            raise Unrenderable(message, feature="vrf-loopbacks", help=help)
    if gsc.vrfs and gsc.bgp and any(each.vrf and not each.address for each in gsc.bgp.neighbors):
        message = "unnumbered sessions in a tenant's VRF are not rendered for eos"
        raise Unrenderable(message, feature="vrf-sessions", help="give the link addresses")
    # No IPv6 address of an interface is its primary one.
    sixes = [each for each in gsc.loopbacks + gsc.virtual_ips if family_of(each) == 6]
    if gsc.tunnel and family_of(gsc.tunnel.source) == 6 and sixes[1:]:
        message = "eos takes the tunnel's address from Loopback0, which here has several IPv6 addresses"
        raise Unrenderable(message, feature="ipv6-tunnels", help="move the virtual IPs to other switches")


def _acls(gsc: Gsc) -> None:
    for acl in gsc.acls:
        if acl.name in ("standard", ACL) or acl.name.startswith("default-"):
            message = f"eos has its own use for the ACL name {acl.name}"
            raise Unrenderable(message, feature="acl", item=acl.name, help="choose another name")
        for protocol in {rule.protocol for rule in acl.rules if rule.protocol is not None}:
            _require("an IP protocol number", protocol, 1, 255, feature="acl", item=acl.name)


def _management(management: Management) -> None:
    _require("a number of name servers", len(management.dns), 0, 3, feature="dns")
    if management.vrf in _RESERVED_VRFS:
        message = f"eos reserves the VRF name {management.vrf}"
        raise Unrenderable(message, feature="management-vrf", help="choose another name")
    for user in management.users:
        if user.name == "root" or not user.name[0].isalnum():
            message = f"eos does not take {user.name} as the name of a user"
            raise Unrenderable(message, feature="users", item=user.name, help="choose another name")
        if len(user.ssh_keys) > 2:
            message = f"eos holds two SSH keys a user, and {user.name} has {len(user.ssh_keys)}"
            raise Unrenderable(message, feature="users", item=user.name, help="remove a key")
