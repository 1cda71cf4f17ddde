"""Switches with tenants, bonds, ACLs and border options, for the tests of NX-OS and SONiC."""

import functools

from msgspec.structs import replace

from netwright_compiler import gsc as g
from tests.compiler.tenancy import TENANTS, cloud

RELAYED = TENANTS.replace(
    "    reaches: [shared]\n", '    reaches: [shared]\n    loopbacks: [172.19.0.0/24, "fd00:19::/64"]\n'
).replace("leaf1/store1]}", 'leaf1/store1], dhcp_relays: [172.20.0.9, "fd00:20::9"]}')
WITHOUT_BLUE = TENANTS[: TENANTS.index("  blue:")] + TENANTS[TENANTS.index("  shared:") :]
WEB = g.Acl(
    "web",
    (
        g.AclRule("www", "permit", 4, 6, (), ("172.16.1.0/24",), (), ((80, 80), (8000, 8080))),
        g.AclRule("replies", "permit", 4, 6, established=True),
        g.AclRule("bad", "deny", 6, 17, ("fd00:9::/64",), (), ((53, 53),)),
        g.AclRule("rest", "permit", 6),
    ),
)


@functools.cache
def compiled(platform, tenants=TENANTS, bonded=True):
    return cloud(tenants, platform=platform, bonded=bonded)


def leaf(platform, tenants=TENANTS, bonded=True):
    return compiled(platform, tenants, bonded).gscs["leaf1"]


def border(gsc):
    """With an outside router on a subinterface in red, which has every border option and an ACL."""
    options = {
        "local_as": 64999,
        "remove_private_as": True,
        "default_originate": True,
        "graceful_restart": True,
    }
    group = g.PeerGroup("isp", "isp", "isp", **options)
    policy = g.Policy(
        "isp",
        (
            g.Term(
                "all",
                "permit",
                add_communities=("65535:65281", "65535:0", "65000:7"),
                prepend=1,
                prepend_as=64999,
            ),
        ),
    )
    bgp = replace(
        gsc.bgp,
        groups=(*gsc.bgp.groups, group),
        neighbors=(*gsc.bgp.neighbors, g.Neighbor("30.50", 64500, "isp", "198.51.100.1", vrf="red")),
        aggregates=(*gsc.bgp.aggregates, g.Aggregate("172.16.3.0/24", vrf="red")),
    )
    return replace(
        gsc,
        bgp=bgp,
        ports=(*gsc.ports, g.Port("30", 30, 100, kind="external")),
        subinterfaces=(
            *gsc.subinterfaces,
            g.Subinterface("30", 50, ("198.51.100.0/31",), 9100, "red", "web"),
        ),
        static_routes=(*gsc.static_routes, g.StaticRoute("172.24.0.0/13", vrf="red")),
        policies=(*gsc.policies, policy),
        acls=(WEB,),
    )


def filtered(gsc):
    """With an ACL on what every bond and every bridged port receives."""
    ports = tuple(replace(each, acl_in="web") if each.vlan else each for each in gsc.ports)
    return replace(
        gsc, ports=ports, lags=tuple(replace(each, acl_in="web") for each in gsc.lags), acls=(WEB,)
    )


@functools.cache
def grown(platform, before):
    """A leaf with the tenants `before`, with all tenants, and the same with the further hosts' ports shut."""
    first = compiled(platform, before)
    old, new = first.gscs["leaf1"], cloud(TENANTS, first.allocations, platform=platform).gscs["leaf1"]
    unused = {port.name for port in old.ports if not port.enabled}
    ports = tuple(replace(port, enabled=False) if port.name in unused else port for port in new.ports)
    return old, new, replace(new, ports=ports)


def _ports(gsc, change):
    return replace(gsc, ports=tuple(replace(port, **change(port)) for port in gsc.ports))


CHANGES = {
    "tagged": lambda gsc: _ports(gsc, lambda p: {"tagged": (gsc.vlans[0].id,)} if p.vlan else {}),
    "moved": lambda gsc: _ports(
        gsc, lambda p: {"vlan": gsc.vlans[0].id} if p.vlan else {"vrf": p.vrf and "blue"}
    ),
    "vni": lambda gsc: replace(
        gsc, vrfs=(replace(gsc.vrfs[0], vni=replace(gsc.vrfs[0].vni, id=7777)), *gsc.vrfs[1:])
    ),
    "source": lambda gsc: replace(
        gsc, loopbacks=("10.0.9.9/32",), tunnel=replace(gsc.tunnel, source="10.0.9.9")
    ),
    "acl": filtered,
    "other acl": lambda gsc: replace(gsc, acls=(replace(WEB, rules=WEB.rules[1:]),)),
    "first tenants": None,
}


def changed(platform, name):
    """A leaf before and after one of `CHANGES`."""
    if name == "first tenants":
        return grown(platform, "overlay: true\n")[:2]
    old = filtered(leaf(platform)) if name == "other acl" else leaf(platform)
    return old, CHANGES[name](old)
