from msgspec.structs import replace

from netwright_compiler import gsc as g
from tests.vendors.frr import samples

SECRETS = samples.SECRETS | {"aaa-v1": "planted/Secret-4"}


def switch(protocol="tacacs"):
    """Uses every feature that SONiC declares, but for confederations and the other login protocol."""
    gsc = samples.with_port(samples.with_services(samples.switch(1, "sonic")), "1", lossless=True)
    servers = tuple(g.AaaServer(protocol, f"192.0.2.{n}", "aaa-v1") for n in (49, 50))
    return replace(gsc, roce=g.Roce("roce"), management=replace(gsc.management, vrf="mgmt", aaa=servers))


def factory_database():
    """A new switch with five cages, whose lanes are not wired in the order of the front panel."""
    ports = {
        f"Ethernet{4 * n}": {
            "admin_status": "up",
            "alias": f"etp{n + 1}",
            "index": str(n),
            "lanes": ",".join(map(str, range(first, first + 4))),
            "mtu": "9100",
            "speed": "100000",
            "tpid": "0x8100",
        }
        for n, first in enumerate((65, 69, 33, 37, 41))
    }
    metadata = {"hostname": "sonic", "hwsku": "Example-32", "mac": "02:00:00:00:00:01", "platform": "example"}
    return {
        "DEVICE_METADATA": {"localhost": {**metadata, "docker_routing_config_mode": "split-unified"}},
        "FEATURE": {
            name: {"state": "enabled", "auto_restart": "enabled"} for name in ("bgp", "dhcp_relay", "lldp")
        },
        "CRM": {"Config": {"polling_interval": "300"}},
        "NTP": {"global": {"admin_state": "enabled", "src_intf": "eth0", "vrf": "default"}},
        "PORT": ports,
        "BREAKOUT_CFG": {name: {"brkout_mode": "1x100G[40G]"} for name in ports},
        "LOOPBACK_INTERFACE": {"Loopback0": {}, "Loopback0|10.1.0.1/32": {}},
        "BGP_NEIGHBOR": {"10.0.0.57": {"asn": "64600", "name": "ARISTA01T1"}},
    }
