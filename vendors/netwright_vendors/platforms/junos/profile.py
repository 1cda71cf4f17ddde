"""The facts about Junos: what it can do, and how other tools run and read it."""

from netwright_vendors.api.platform import Capabilities, InterfaceNames
from netwright_vendors.api.profile import BatfishDialect, LabImage, Profile, Topic, appending, labelled
from netwright_vendors.platforms.junos.render import export, tenants

CAPABILITIES = Capabilities(
    features=frozenset(
        {"bgp", "unnumbered", "confederation", "aggregates", "as-path-lists", "allow-own-as", "max-prefixes"}
        | {"dotted-asn", "bfd", "bgp-password", "breakout", "vlan", "dhcp-relay", "roce", "management-vrf"}
        | {"cable-headroom", "pfc-watchdog", "load-balancing"}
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
    checked_against="Batfish's parser and routes, Juniper's validated designs, a NETCONF stand-in",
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
                r"set (routing-instances \S+ )?forwarding-options dhcp-relay dhcpv6 .*",
                r"set routing-instances \S+ routing-options rib \S+inet6\.0 multipath",
                r"set firewall family inet6 filter \S+ term \S+ from next-header icmp6",
                r"set firewall family ethernet-switching filter \S+ term \S+ from ip-version ipv6 .*",
                r"[\da-f]*:[\da-f:]+",  # a tunnel's address, as a next hop
            ),
            Topic.TENANTS: (
                r"set routing-instances \S+ protocols evpn (irb-symmetric-routing|ip-prefix-routes) .*",
                rf"set routing-instances {tenants.MAC_VRF} .*",
                r"set routing-options forwarding-table chained-composite-next-hop ingress evpn",
                r"set protocols bgp group \S+ vpn-apply-export",
                r"set interfaces (ae\d+ esi \S+|irb unit \d+ no-dhcp-flood)",
                r"set routing-instances \S+ forwarding-options dhcp-relay (forward-only|group .*)",
                r"family evpn|vtep-source-interface lo0\.0|vrf-(im|ex)port netwright-\S+",
                r"(vni-options vni \d+ )?vrf-target target:\S+",
                # It does not read the VLANs of a MAC-VRF.
                r"vlan stretched\d+|Deactivating irb\.\d+ because it has no assigned vlan",
            ),
            "hiding a local AS number from the paths that are learned": (r"private",),
            Topic.PORTS: (r"set interfaces \S+ (ether-options fec|number-of-sub-ports) \S+",),
            Topic.ROCE: (r"set class-of-service .*", r"set forwarding-options (enhanced-)?hash-key .*"),
            "how flows are spread over equal-cost paths": (r"export netwright-balance",),
            Topic.TIE_BREAK: (r"external-router-id",),
            "the atomic-aggregate attribute": (
                r"set (routing-instances \S+ )?routing-options (rib \S+ )?aggregate route \S+ as-path"
                r" atomic-aggregate",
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
