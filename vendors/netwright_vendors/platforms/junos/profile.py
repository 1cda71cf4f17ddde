"""The facts about Junos: what it can do, and how other tools run and read it."""

from netwright_vendors.api.platform import Capabilities, InterfaceNames
from netwright_vendors.api.profile import BatfishDialect, LabImage, Profile, Topic, appending, labelled
from netwright_vendors.platforms.junos.render import export

CAPABILITIES = Capabilities(
    features=frozenset(
        {"bgp", "unnumbered", "confederation", "aggregates", "as-path-lists", "allow-own-as", "max-prefixes"}
        | {"dotted-asn", "bfd", "bgp-password", "breakout", "vlan", "dhcp-relay", "roce", "management-vrf"}
        | {"management-acl", "users", "tacacs", "radius", "ntp", "dns", "syslog", "snmp", "lldp"}
        | {"snippets", "unmanaged", "static-routes", "local-as", "remove-private-as", "default-originate"}
        | {"graceful-restart", "well-known-communities", "large-communities", "dynamic-neighbors", "acls"}
        | {"bonds", "subinterfaces", "evpn", "tenants", "stretched-subnets", "trunks", "multihoming"}
        | {"vrf-leaking", "vrf-sessions", "vrf-loopbacks", "vrf-dhcp-relay", "ipv6-tunnels"}
    ),
    port_naming="et-0/0/6, et-0/0/6:1",
    interfaces=InterfaceNames("lo0", "lo0", "re0:mgmt-0", "irb.{}", lag="ae{}"),
    max_name=200,
    max_hostname=63,
    reserved=frozenset({"default", export.ANNOUNCE, export.BALANCE, export.CONTRIBUTE}),
    offline_check="built-in grammar",
    atomic_replace=True,
    commit_timer=True,
    rollback="rollback 1",
    checked_against="Batfish's parser and routes, a NETCONF stand-in",
)

PROFILE = Profile(
    saves_on_commit=True,
    bundles_vlans=True,
    ansible_network_os="junipernetworks.junos.junos",
    batfish=BatfishDialect(
        format="JUNIPER",
        files=labelled("#", "juniper"),
        harmless={
            Topic.IPV6: (
                r"set interfaces \S+ unit \d+ family inet6 (address|filter) .*",
                r"set forwarding-options dhcp-relay dhcpv6 .*",
            ),
            Topic.PORTS: (r"set interfaces \S+ (ether-options fec|number-of-sub-ports) \S+",),
            Topic.ROCE: (r"set class-of-service .*",),
            "how flows are spread over equal-cost paths": (r"export netwright-balance",),
            Topic.TIE_BREAK: (r"external-router-id",),
            "the atomic-aggregate attribute": (
                r"set routing-options (rib inet6.0 )?aggregate route \S+ as-path atomic-aggregate",
            ),
            Topic.MANAGEMENT: (
                r"set (system (management-instance|name-server .*)|snmp .*|interfaces re0:mgmt-0 .*)",
                r"Unencrypted key stored at line: \d+",
            ),
        },
        unnumbered=(
            r"set protocols bgp group \S+ (family inet unicast extended-nexthop|dynamic-neighbor link .*)",
        ),
    ),
    image=LabImage(
        kind="juniper_vjunosevolved",
        password="admin@123",
        api_port=830,
        own_sections=(
            *("system login", "system root-authentication", "system services", "interfaces re0:mgmt-0"),
            *("system management-instance", "routing-instances mgmt_junos"),
        ),
        max_cage=12,
    ),
    trial=appending(
        "junos.conf",
        "policy-options {\n    prefix-list netwright-contract {\n        192.0.2.0/24;\n    }\n}\n",
        "bogus line;\n",
    ),
)
