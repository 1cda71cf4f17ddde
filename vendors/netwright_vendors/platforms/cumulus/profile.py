"""The facts about Cumulus Linux: what it can do, and how other tools run and read it."""

from netwright_vendors.api.platform import Capabilities, Config
from netwright_vendors.api.profile import Profile
from netwright_vendors.platforms.cumulus import notation, releases
from netwright_vendors.platforms.cumulus.tree import Tree, merged, nested
from netwright_vendors.platforms.frr.profile import CAPABILITIES as FRR
from netwright_vendors.platforms.frr.profile import ROUTING

CAPABILITIES = Capabilities(
    features=ROUTING
    | {"local-as", "remove-private-as", "default-originate", "graceful-restart", "dynamic-neighbors"}
    | {"well-known-communities", "large-communities", "acls", "bonds", "subinterfaces", "trunks"}
    | {"evpn", "tenants", "stretched-subnets", "multihoming", "vrf-leaking", "vrf-sessions", "vrf-loopbacks"}
    | {"vrf-dhcp-relay", "ipv6-tunnels", "breakout", "vlan", "dhcp-relay"}
    | {"roce", "cable-headroom", "pfc-watchdog", "load-balancing"}
    | {
        "management-vrf",
        "management-acl",
        "users",
        "tacacs",
        "radius",
        "ntp",
        "dns",
        "syslog",
        "snmp",
        "lldp",
    }
    | {"snippets", "unmanaged"},
    port_naming="swp7, swp7s0",
    max_name=60,  # NVUE's names are FRR's, and take an ending such as `-v4`
    max_hostname=63,
    reserved=FRR.reserved | {"none", "auto"},
    offline_check="YAML and its references",
    atomic_replace=False,
    commit_timer=True,
    rollback="NVUE applies the revision from before",
    checked_against="NVUE's schemas for 5.11 to 5.18; the driver, a REST stand-in",
    transports=("https",),
    https_port=8765,
    timer_assumed=True,
    esi_type=3,
)


def _trial(running: Config) -> tuple[Config, Config] | None:
    if notation.FILE not in running:
        return None
    document = notation.read(running[notation.FILE])

    def with_rule(rule: Tree) -> Config:
        listed = {"type": "ipv4", "rule": {"10": {"match": {"192.0.2.0/24": {}}, **rule}}}
        extra = nested(("router", "policy", "prefix-list", "netwright-contract"), listed)
        return {notation.FILE: notation.write(document._replace(tree=merged(document.tree, extra)))}

    return with_rule({"action": "permit"}), with_rule({"action": "bogus"})


PROFILE = Profile(
    counts_confederation_segment=True,  # the renderer sets `compare-confed`
    nornir_platform="cumulus_linux",
    trial=_trial,
    release_fault=releases.fault,
)
