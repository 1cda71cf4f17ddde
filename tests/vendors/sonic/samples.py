import functools
import json

from msgspec.structs import replace

from netwright_compiler import designs
from netwright_compiler import gsc as g
from netwright_compiler.base.diagnostics import Problems
from netwright_compiler.configs import hardware_of
from netwright_compiler.intent.intent import read_intent
from netwright_vendors.platforms.sonic import PLATFORM
from tests.vendors.frr import samples

SECRETS = samples.SECRETS | {"aaa-v1": "planted/Secret-4"}
PRODUCTS = {
    "arista-7060cx-32s": "x86_64-arista_7060_cx32s",
    "nvidia-sn4700": "x86_64-mlnx_msn4700-r0",
    "nvidia-sn5600": "x86_64-nvidia_sn5600-r0",
}
LOOKUP = "# speed cable size\n" + "".join(f"{s}000 {m}m 1\n" for s in (25, 40, 100) for m in (5, 40, 300))


def switch(protocol="tacacs"):
    """Uses every feature that SONiC declares, but for confederations and the other login protocol."""
    gsc = samples.with_port(samples.with_services(samples.switch(1, "sonic")), "1", lossless=True, cable_m=20)
    servers = tuple(g.AaaServer(protocol, f"192.0.2.{n}", "aaa-v1") for n in (49, 50))
    return replace(gsc, roce=g.Roce("roce"), management=replace(gsc.management, vrf="mgmt", aaa=servers))


def with_bfd():
    return samples.with_groups(switch(), bfd=g.Bfd())


def managed(gsc, **fields):
    return replace(gsc, management=replace(gsc.management, **fields))


def tables(gsc):
    return json.loads(PLATFORM.render(gsc)["config_db.json"])


def buffers(ports):
    """What `config qos reload` and the buffer manager leave, in the shape of SONiC's buffers_config.j2."""
    pool = {"pool": "ingress_lossless_pool", "size": "0", "dynamic_th": "0"}
    lossless = "pg_lossless_100000_5m_profile"
    queues = {"0-2": "egress_lossy_profile", "3-4": "egress_lossless_profile", "5-6": "egress_lossy_profile"}
    return {
        "BUFFER_POOL": {"ingress_lossless_pool": {"mode": "dynamic", "size": "1000000", "type": "ingress"}},
        "BUFFER_PROFILE": {name: dict(pool) for name in (lossless, *queues.values())},
        "BUFFER_PG": {f"{port}|3-4": {"profile": lossless} for port in ports},
        "BUFFER_QUEUE": {
            f"{port}|{key}": {"profile": each} for port in ports for key, each in queues.items()
        },
        "CABLE_LENGTH": {"AZURE": dict.fromkeys(ports, "5m")},
    }


def as_released(config):
    """A rendered config less what 0.1.0 did not render."""
    database = json.loads(config["config_db.json"])
    for name in ("CABLE_LENGTH", "PFC_WD"):
        database.pop(name, None)
    for name, field in (("PORT_QOS_MAP", "pfcwd_sw_enable"), ("MGMT_INTERFACE", "forced_mgmt_routes")):
        for entry in database[name].values():
            entry.pop(field, None)
    for name in ("ACL_TABLE", "ACL_RULE"):
        database[name] = {key: each for key, each in database[name].items() if key.startswith("MANAGEMENT")}
    return {**config, "config_db.json": json.dumps(database)}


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
        "SYSTEM_DEFAULTS": {"mux_tunnel_egress_acl": {"status": "disabled"}},
        **buffers(ports),
        "CRM": {"Config": {"polling_interval": "300"}},
        "NTP": {"global": {"admin_state": "enabled", "src_intf": "eth0", "vrf": "default"}},
        "PORT": ports,
        "BREAKOUT_CFG": {name: {"brkout_mode": "1x100G[40G]"} for name in ports},
        "LOOPBACK_INTERFACE": {"Loopback0": {}, "Loopback0|10.1.0.1/32": {}},
        "BGP_NEIGHBOR": {"10.0.0.57": {"asn": "64600", "name": "ARISTA01T1"}},
    }


def captured(reference_data):
    """The config of a real switch."""
    folder = reference_data / "captures/sonic/batfish+lab-validation/sonic_bgp_lab/sonic_configs/ed01"
    return {file.name: file.read_text() for file in folder.iterdir()}


def product(reference_data, model):
    """A new switch with the ports of a real model's port_config.ini, and the cages of its platform.json."""
    folder = reference_data / "captures/sonic/sonic-net+sonic-buildimage" / PRODUCTS[model]
    cages = json.loads((folder / "platform.json").read_text())["interfaces"]
    (ini,) = folder.glob("*/port_config.ini")
    rows = [line.split() for line in ini.read_text().splitlines() if line.startswith("Ethernet")]
    speed = str(1000 * max(catalog()[model].groups[0].speeds))
    ports = {
        name: {"admin_status": "up", "alias": alias, "index": index, "lanes": lanes, "speed": speed}
        for name, lanes, alias, index, *_ in rows
    }
    modes = {name: {"brkout_mode": next(iter(cage["breakout_modes"]))} for name, cage in cages.items()}
    return factory_database() | {"PORT": ports, "BREAKOUT_CFG": modes} | buffers(ports), cages


@functools.cache
def catalog():
    return read_intent(designs.inputs("leaf-spine", {}), Problems({})).document.hardware


def breakouts(model):
    """For each breakout of a model, a switch whose second cage is split so, and one where it is whole."""
    hardware = hardware_of(model, catalog()[model])
    bare = g.Gsc("sw1", "leaf", "sonic", hardware, roce=g.Roce("roce"))
    for count, speed in catalog()[model].groups[0].breakouts:
        ports = (g.Port(f"2/{n}", 2, speed, n, count, lossless=True, cable_m=2) for n in range(1, count + 1))
        # One half of a cage has the lanes for 100G, and would be kept as it is.
        joined = g.Port("2", 2, hardware.cage_speed if count == 2 else 100)
        yield replace(bare, ports=tuple(ports)), replace(bare, ports=(joined,))
