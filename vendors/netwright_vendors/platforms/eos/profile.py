"""The facts about Arista EOS: what it can do, and how other tools run and read it."""

from netwright_vendors.api.platform import Capabilities, InterfaceNames
from netwright_vendors.api.profile import BatfishDialect, LabImage, Profile, Topic, appending
from netwright_vendors.platforms.eos import batfish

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
    port_naming="Ethernet7/1, Ethernet7/3",
    interfaces=InterfaceNames("Loopback0", "Loopback0", "Management1", "Vlan{}", lag="Port-Channel{}"),
    max_name=80,
    max_hostname=63,
    reserved=frozenset({"default", "interface", "fib-local", "regexp", "exact-match", "instances"}),
    offline_check="built-in grammar",
    atomic_replace=True,
    commit_timer=True,
    rollback="abort the config session",
    checked_against="Batfish's parser and routes, pyavd's templates, an eAPI stand-in",
    transports=("https",),
)


def _container_interface(port: str) -> str:
    return "eth" + port.removeprefix("Ethernet").replace("/", "_")


PROFILE = Profile(
    ansible_network_os="arista.eos.eos",
    batfish=BatfishDialect(
        format="ARISTA",
        files=batfish.files,
        harmless={
            Topic.IPV6: (
                r"ipv6 (unicast-routing|dhcp relay destination .*|access-group .*|nd \w+-config-flag)",
                r"ipv6 (unicast-routing|route) vrf .+|\d+ permit icmpv6 any any neighbor-\w+",
            ),
            "limits on a peer's routes": (r"maximum-(accepted-)?routes \d+",),
            Topic.PORTS: (r"speed \d+g(-\d+)?", r"(no )?error-correction encoding( \S+)?"),
            Topic.ROCE: (
                r"(qos profile|service-profile|(uc-)?tx-queue) \S+|no priority|bandwidth guaranteed .*",
                r"(qos trust|qos map|priority-flow-control|random-detect ecn) .*",
                r"(ip hardware fib load-balance|platform trident mmu queue|ingress headroom) .*",
            ),
            Topic.TENANTS: (
                r"link tracking group netwright-uplinks|recovery delay \d+",
                r"(identifier|route-target import) [\da-f]+(:[\da-f]+){4,5}",
                r"vxlan (qos .*|encapsulation ipv6)|virtual-router mac-address \S+|redistribute learned",
                r"ip helper-address \S+ source-interface \S+|(set )?extcommunity none",
            ),
            Topic.LARGE: (r"(ip large-community-list|(match|set) large-community) .*",),
            "BFD": (r"neighbor \S+ bfd interval .*",),
            Topic.MANAGEMENT: (
                r"(username|dns domain|snmp-server|radius-server) .*",
                r"ip access-group netwright-management(-v[46])?",
                r"ip helper-address \S+ vrf \S+",
            ),
        },
        unnumbered=(
            r"ip routing ipv6 interfaces",
            r"neighbor interface \S+ peer-group \S+ remote-as \S+",
            r"neighbor \S+ next-hop address-family ipv6 originate",
        ),
        confederation=(r"bgp confederation .*",),
        breaks_ties_alike=True,
        removes_and_adds_communities=False,
    ),
    image=LabImage(
        kind="arista_ceos",
        password="admin",
        api_port=443,
        own_sections=(
            *("interface Management0", "interface Management1", "username", "management api", "aaa"),
            *("vrf instance MGMT", "no ip routing vrf MGMT", "ip route vrf MGMT", "ipv6 route vrf MGMT"),
            *("ip route 0.0.0.0/0", "ipv6 route ::/0"),  # of a node that was started without the VRF
        ),
        interface=_container_interface,
        # In the main table, Docker's default route would outrank BGP's.
        environment={"CLAB_MGMT_VRF": "MGMT"},
    ),
    trial=appending("eos.cfg", "ip prefix-list netwright-contract\n   seq 5 permit 192.0.2.0/24\n"),
)
