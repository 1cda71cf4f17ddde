"""Rendered configs, run through SONiC's own templates and programs from checkouts of its source."""

import fnmatch
import importlib.machinery
import ipaddress
import itertools
import json
import re
import subprocess
import sys
import types
from unittest import mock

import jinja2
import pytest

from netwright_compiler import gsc as g
from netwright_vendors.platforms.sonic.switch import tables as known
from tests.vendors import tenant_samples
from tests.vendors.frr import outside
from tests.vendors.frr.samples import with_groups
from tests.vendors.sonic import samples
from tests.vendors.sonic.samples import managed, tables


@pytest.fixture(scope="module")
def source():
    return outside.checkout("NETWRIGHT_SONIC_SOURCE")


def keyed(table):
    """As SONiC's programs get a table: in the order of its keys, with a tuple for a key of several parts."""
    return {tuple(key.split("|")) if "|" in key else key: table[key] for key in sorted(table)}


def test_every_table_that_the_image_starts_with_is_left_alone(source):
    template = (source / "files/build_templates/init_cfg.json.j2").read_text()
    names = set(re.findall(r'^    "(\w+)" *: *\{', template, re.MULTILINE))
    assert "SYSTEM_DEFAULTS" in names
    assert [name for name in names if not known.is_image(name) and name not in known.SETTINGS] == []


@pytest.mark.lab
def test_bgps_default_route_wins_while_the_controller_and_the_servers_use_the_gateway(source):
    aaa = (g.AaaServer("tacacs", "198.51.100.49", "aaa-v1"),)
    database = tables(managed(samples.switch(), vrf="", aaa=aaa, ntp=("203.0.113.123",)))
    environment = jinja2.Environment(trim_blocks=True)
    interface = ipaddress.ip_interface
    environment.filters |= {
        "pfx_filter": lambda table: table,
        "ipv4": lambda text: interface(text).version == 4,
        "ipv6": lambda text: interface(text).version == 6,
        "ip": lambda text: interface(text).ip,
        "netmask": lambda text: interface(text).netmask,
        "network": lambda text: interface(text).network.network_address,
        "broadcast": lambda text: interface(text).network.broadcast_address,
        "prefixlen": lambda text: interface(text).network.prefixlen,
    }
    template = environment.from_string((source / "files/image_config/interfaces/interfaces.j2").read_text())
    text = template.render({name: keyed(table) for name, table in database.items()})
    script = [
        "ip link add eth0 up type veth peer name Ethernet0; ip link set Ethernet0 up",
        "ip address add 192.0.2.1/24 dev eth0; ip address add 10.64.0.0/31 dev Ethernet0",
        *re.findall(r"^ +up (ip .*)", text, re.MULTILINE),
        "ip route add default via 10.64.0.1 proto bgp metric 20",
    ]
    asked = {
        "203.0.113.9": "Ethernet0",
        "203.0.113.9 from 192.0.2.1": "eth0",
        "198.51.100.49": "eth0",
        "203.0.113.123": "eth0",
    }
    script += [f"ip -json route get {each}" for each in asked]
    command = ["unshare", "--map-root-user", "--net", "sh", "-ec", "\n".join(script)]
    replies = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert [json.loads(reply)[0]["dev"] for reply in replies] == list(asked.values())


@pytest.fixture(scope="module")
def caclmgrd():
    """Its database and its logger are mocks. Only the translation to iptables commands is run."""
    path = outside.checkout("NETWRIGHT_SONIC_HOST_SERVICES_SOURCE") / "scripts/caclmgrd"
    common = mock.MagicMock(logger=mock.MagicMock(Logger=object))
    modules = {"sonic_py_common": common, "sonic_py_common.general": common, "swsscommon": mock.MagicMock()}
    module = types.ModuleType("caclmgrd")
    with mock.patch.dict(sys.modules, modules):
        importlib.machinery.SourceFileLoader("caclmgrd", str(path)).exec_module(module)

    def translate(database):
        manager = object.__new__(module.ControlPlaneAclManager)
        manager.iptables_cmd_ns_prefix = {"": []}
        manager.exclude_mgmt_port_rule = ["!", "-i", "eth0"]
        manager.log_info = manager.log_warning = manager.log_error = lambda text: None
        manager.get_chain_list = manager.generate_allow_internal_chasis_midplane_traffic = lambda *_: []
        manager.generate_allow_internal_docker_ip_traffic_commands = lambda *_: []
        connector = types.SimpleNamespace(get_table=lambda name: keyed(database.get(name, {})))
        return manager.get_acl_rules_and_translate_to_iptables_commands("", connector)[0]

    return translate


def accepted(commands, source, destination, protocol, port, interface="eth0"):
    """For the first packet of a connection from outside, with a TTL of 255."""
    for command in commands:
        rule = dict(itertools.pairwise(command))
        if command[0] != ("ip6tables" if ":" in source else "iptables") or rule.get("-A") != "INPUT":
            continue
        low, _, high = rule.get("--dport", "0:65535").partition(":")
        ends = {"-s": source, "-d": destination}
        if (
            "-m" not in rule
            and rule.get("-p", protocol) == protocol
            and fnmatch.fnmatchcase(interface, rule.get("-i", "+").replace("+", "*")) != ("!" in command)
            and int(low) <= port <= int(high or low)
            and all(ipaddress.ip_address(ends[k]) in ipaddress.ip_network(rule[k]) for k in ends if k in rule)
        ):
            return rule["-j"] == "ACCEPT"
    return True


@pytest.mark.parametrize("allow", [("192.0.2.0/24",), ()])
def test_caclmgrd_lets_bfd_in_and_nothing_that_it_kept_out_of_a_login(caclmgrd, allow):
    database = tables(managed(samples.with_bfd(), allow=allow))
    old = json.loads(samples.as_released({"config_db.json": json.dumps(database)})["config_db.json"])
    before, after = caclmgrd(old), caclmgrd(database)
    links = [("10.64.0.1", "10.64.0.0"), ("2001:db8:1::3", "2001:db8:1::2"), ("fe80::2", "fe80::1")]
    assert not accepted(before, *links[0], "udp", 3784)
    for link in links:
        assert accepted(after, *link, "udp", 3784)
        assert accepted(after, *link, "tcp", 179, "Ethernet0")
        if allow:
            assert not accepted(after, *link, "udp", 123)
            assert not accepted(after, link[0], "2001:db8::1" if ":" in link[0] else "192.0.2.1", "udp", 3784)
    others = [(source, own) for source in ("192.0.2.9", "203.0.113.9") for own in ("192.0.2.1", "10.0.0.1")]
    others += [
        ("10.128.1.9", "10.128.1.1"),
        ("2001:db8:f::9", "2001:db8::1"),
        ("2001:db8:f::9", "2001:db8:e::1"),
    ]
    for ends in others + (links if allow else []):
        for service in (("tcp", 22), ("udp", 161), ("tcp", 8080)):
            assert accepted(after, *ends, *service) == accepted(before, *ends, *service)
    assert accepted(after, "192.0.2.9", "192.0.2.1", "tcp", 22)


@pytest.mark.parametrize("allow", [("192.0.2.0/24", "2001:db8:f::/48", "fe80::/10"), ()])
def test_caclmgrd_keeps_tenants_from_every_service_but_routing(caclmgrd, allow):
    """A tenant may send from an address that is allowed to log in."""
    gsc = with_groups(managed(tenant_samples.border(tenant_samples.leaf("sonic")), allow=allow), bfd=g.Bfd())
    commands = caclmgrd(tables(gsc))
    tenants = [("192.0.2.9", "172.16.1.1"), ("2001:db8:f::9", "fd00:1::1"), ("192.0.2.9", "10.0.0.1")]
    for ends in [*tenants, ("fe80::2", "fe80::1")]:
        for service in (("tcp", 22), ("udp", 161), ("tcp", 443), ("tcp", 8080)):
            assert not accepted(commands, *ends, *service, "Vrfred")
        assert accepted(commands, *ends, "tcp", 179, "Vrfred")
    assert not accepted(commands, *tenants[0], "udp", 4789, "Vrfred")
    assert accepted(commands, "198.51.100.1", "198.51.100.0", "udp", 3784, "Vrfred")
    assert not accepted(commands, "198.51.100.1", "198.51.100.0", "tcp", 22, "Vrfred")
    for ends in (("192.0.2.9", "192.0.2.1"), ("2001:db8:f::9", "2001:db8:f::1"), ("fe80::2", "fe80::1")):
        assert accepted(commands, *ends, "tcp", 22)
