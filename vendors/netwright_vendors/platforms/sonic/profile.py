"""The facts about SONiC: what it can do, and how other tools run and read it."""

import json
import shlex

from netwright_vendors.api.platform import Capabilities, Config, InterfaceNames
from netwright_vendors.api.profile import BatfishDialect, ImageSetup, LabImage, Profile, Topic
from netwright_vendors.platforms.frr import profile as frr
from netwright_vendors.platforms.sonic import batfish

_SPLIT_MODE = """
sonic-db-cli CONFIG_DB HSET 'DEVICE_METADATA|localhost' {fields}
config save -y
mkdir -p /etc/sonic/frr
cat > /etc/sonic/frr/frr.conf
systemctl restart bgp
"""


CAPABILITIES = Capabilities(
    features=frr.ROUTING
    | {"breakout", "vlan", "dhcp-relay", "roce", "management-vrf", "management-acl", "tacacs", "radius"}
    | {"cable-headroom", "pfc-watchdog"}
    | {"ntp", "dns", "syslog", "snmp", "lldp", "snippets", "unmanaged"}
    | {"local-as", "remove-private-as", "default-originate", "graceful-restart", "dynamic-neighbors"}
    | {"well-known-communities", "large-communities", "acls", "bonds", "subinterfaces", "trunks"}
    | {"evpn", "tenants", "stretched-subnets", "multihoming", "vrf-leaking", "vrf-sessions", "vrf-loopbacks"},
    port_naming="Ethernet24, Ethernet26",
    interfaces=InterfaceNames("Loopback0", "Loopback1", "eth0", "Vlan{}", "PortChannel{}"),
    max_name=frr.CAPABILITIES.max_name,
    max_hostname=63,
    reserved=frr.CAPABILITIES.reserved | {"rm_set_src", "rm_set_src6"},
    offline_check="table references, vtysh -C",
    atomic_replace=False,
    commit_timer=True,
    fenced=True,
    rollback="the switch returns to a checkpoint, and restores frr.conf with it",
    checked_against="its YANG models; the driver, a stand-in with real FRR",
)


def _split_mode(bootstrap: Config) -> ImageSetup:
    """SONiC boots in a routing mode that discards frr.conf.

    A startup config cannot change just that, because it replaces the image's whole database.
    """
    metadata = json.loads(bootstrap["config_db.json"])["DEVICE_METADATA"]["localhost"]
    script = _SPLIT_MODE.format(fields=shlex.join(word for field in metadata.items() for word in field))
    return ImageSetup("put in split mode", script, bootstrap["frr.conf"])


PROFILE = Profile(
    counts_confederation_segment=frr.PROFILE.counts_confederation_segment,
    nornir_platform="linux",
    batfish=BatfishDialect(
        format="SONIC",
        files=batfish.files,
        reads_acls=False,
        harmless={
            Topic.IPV6: (r"ipv6 route .*", r"Unimplemented configdb table 'DHCP_RELAY'"),
            Topic.ROCE: (
                r"Unimplemented configdb table '(WRED_PROFILE|CABLE_LENGTH|PFC_WD)'",
                r"Unimplemented configdb table 'MAP_PFC_PRIORITY_TO_QUEUE'",
            ),
            Topic.TENANTS: (
                r"Unimplemented configdb table '(VRF|VXLAN_\w+|SAG|EVPN_ETHERNET_SEGMENT)'",
                r"Unimplemented configdb table 'PORTCHANNEL(_MEMBER)?'",
            ),
            Topic.MANAGEMENT: (r"Unimplemented configdb table '(AAA|NTP|(DNS|SNMP|RADIUS)(_\w+)?)'",),
        },
    ),
    image=LabImage(
        kind="sonic-vm",
        password="admin",
        api_port=22,
        own_sections=("MGMT_INTERFACE", "MGMT_PORT"),
        max_cage=32,
        # The VM has no buffer pools, without which the driver refuses lossless ports.
        lacks=frozenset({"roce", "cable-headroom", "pfc-watchdog"}),
        setup=_split_mode,
    ),
    trial=frr.PROFILE.trial,
)
