"""The facts about FRR on Linux: what it can do, and how other tools run and read it."""

from netwright_vendors.api.platform import Capabilities
from netwright_vendors.api.profile import BatfishDialect, Profile, Topic, appending
from netwright_vendors.platforms.frr import batfish

# SONiC routes with FRR, and so has these too.
ROUTING = frozenset(
    {"bgp", "unnumbered", "confederation", "aggregates", "as-path-lists", "allow-own-as", "max-prefixes"}
    | {"bfd", "bgp-password", "static-routes"}
)
CAPABILITIES = Capabilities(
    features=ROUTING
    | {"breakout", "vlan", "dhcp-relay", "management-acl", "ntp", "dns", "syslog", "snmp", "lldp"}
    | {"local-as", "remove-private-as", "default-originate", "graceful-restart", "dynamic-neighbors"}
    | {"well-known-communities", "large-communities", "acls", "bonds", "subinterfaces", "trunks"}
    | {"evpn", "tenants", "stretched-subnets", "multihoming", "vrf-leaking", "vrf-sessions", "vrf-loopbacks"}
    | {"snippets", "unmanaged"},
    port_naming="swp7, swp7s0",
    max_name=64,
    max_hostname=63,
    reserved=frozenset(
        {"any", "default", "detail", "expanded", "seq", "sequence-number", "standard", "summary"}
    ),
    offline_check="vtysh -C",
    atomic_replace=False,
    commit_timer=True,
    fenced=True,
    rollback="the switch restores the config that it ran before",
    checked_against="a running router",
)

PROFILE = Profile(
    counts_confederation_segment=True,  # the renderer writes `bgp bestpath as-path confed`
    batfish=BatfishDialect(
        "CUMULUS_CONCATENATED", batfish.files, harmless={Topic.IPV6: (r"ipv6 route .*",)}, reads_acls=False
    ),
    trial=appending("frr.conf", "ip prefix-list netwright-contract seq 5 permit 192.0.2.0/24\n"),
)
