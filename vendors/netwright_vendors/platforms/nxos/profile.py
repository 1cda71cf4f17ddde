"""The facts about NX-OS: what it can do, and how other tools run and read it."""

from netwright_vendors.api.platform import Capabilities, InterfaceNames
from netwright_vendors.api.profile import BatfishDialect, LabImage, Profile, Topic, appending
from netwright_vendors.platforms.nxos import batfish

CAPABILITIES = Capabilities(
    features=frozenset(
        {"bgp", "unnumbered", "confederation", "aggregates", "as-path-lists", "allow-own-as", "max-prefixes"}
        | {"dotted-asn", "bfd", "bgp-password", "breakout", "vlan", "dhcp-relay", "roce", "management-vrf"}
        | {"cable-headroom", "pfc-watchdog", "load-balancing"}
        | {"management-acl", "users", "tacacs", "radius", "ntp", "dns", "syslog", "snmp", "lldp"}
        | {"snippets", "unmanaged", "static-routes"}
        | {"local-as", "remove-private-as", "default-originate", "graceful-restart", "well-known-communities"}
        | {"dynamic-neighbors", "acls", "bonds", "subinterfaces", "evpn", "tenants", "stretched-subnets"}
        | {"trunks", "multihoming", "vrf-leaking", "vrf-sessions", "vrf-loopbacks", "vrf-dhcp-relay"}
        | {"ipv6-tunnels"}
    ),
    port_naming="Ethernet1/7, Ethernet1/7/2",
    interfaces=InterfaceNames("loopback0", "loopback0", "mgmt0", "Vlan{}", lag="port-channel{}"),
    max_name=60,  # of 63: each family's map takes a suffix
    max_hostname=63,
    reserved=frozenset({"default", "exact-match", "standard", "expanded", "description"}),
    offline_check="built-in grammar",
    atomic_replace=False,
    commit_timer=True,
    timer_assumed=True,  # Cisco documents `commit-timeout`; it has been run only on the stand-in
    rollback="roll back to a checkpoint",
    checked_against="Batfish's parser and routes, captured configs, an NX-API stand-in",
    transports=("https", "ssh"),
    esi_type=3,
)

PROFILE = Profile(
    balances_in_pairs=True,
    ansible_network_os="cisco.nxos.nxos",
    batfish=BatfishDialect(
        format="CISCO_NX",
        files=batfish.files,
        harmless={
            Topic.IPV6: (r"(ipv6 )?nd (managed|other)-config-flag",),
            Topic.PORTS: (r"interface breakout module .*", r"fec \S+", r"(50|200|400|800)000"),
            Topic.ROCE: (
                r"(pause pfc-cos|bandwidth remaining percent|random-detect|priority-flow-control) .*",
                r"class-map type (network-qos|queuing) c-(out-)?8q-\S+",  # built into the switch
                r"class-map type queuing c-in-q\d|pause buffer-size .*",
                r"(hardware profile dlb|dlb-interface \S+|mode per-packet|flowlet-aging \d+)",
            ),
            Topic.TENANTS: (r"ip dhcp relay (information option( vpn)?|source-interface \S+)",),
            "ACLs on bridged ports": (r"access-group \S+ (in|out)",),
            Topic.MANAGEMENT: (r"(radius-server|snmp-server|nxapi) .*|use-vrf \S+",),
        },
        unnumbered=(
            r"ipv6 address use-link-local-only",
            r"(neighbor Ethernet|inherit peer |remote-as )\S+|route-map \S+ (in|out)",
        ),
        confederation=(r"(confederation peers|identifier) [\d .]+|maximum-paths ibgp \d+",),
        breaks_ties_alike=True,
        removes_and_adds_communities=False,
    ),
    image=LabImage(
        kind="cisco_n9kv",
        password="admin",
        api_port=443,
        ssh_port=22,
        own_sections=("interface mgmt0", "username", "vrf context management", "nxapi"),
        max_cage=64,
    ),
    trial=appending("nxos.cfg", "ip prefix-list netwright-contract seq 5 permit 192.0.2.0/24\n"),
)
