"""The EOS sections for management: logins, the management port, servers and monitoring."""

from collections.abc import Iterator, Sequence
from ipaddress import ip_address, ip_interface

from netwright_compiler.gsc import Gsc, Management, Vrf, family_of
from netwright_vendors.api.secrets import placeholder
from netwright_vendors.formats.text import gateways
from netwright_vendors.formats.text.routemaps import IP, address_lines
from netwright_vendors.platforms.eos.render.acls import addresses

ACL = "netwright-management"
_ROLES = {"admin": "privilege 15 role network-admin", "viewer": "role network-operator"}
_SERVER_GROUPS = {"tacacs": "group tacacs+", "radius": "group radius"}
SECTIONS = gateways.Sections(
    services=(
        "aaa group server",
        "daemon",
        "ip name-server",
        "logging host",
        "management api",
        "ntp server",
        "radius-server host",
        "sflow destination",
        "snmp-server community",
        "snmp-server host",
        "snmp-server user",
        "tacacs-server host",
        "interface Management1 vrf",
    ),
    unmanaged=(
        "interface Management0 ip address",
        "interface Management1 ip address",
        "ip route 0.0.0.0/0",
        "ipv6 route ::/0",
        "vrf instance MGMT",
    ),
    in_vrf=rf"vrf[ =]{gateways.VRF}\b",
)


def _in_vrf(management: Management) -> str:
    return f" vrf {management.vrf}" if management.vrf else ""


def _everywhere(management: Management) -> list[str]:
    """The default VRF holds the fabric's addresses, which answer SSH and SNMP too."""
    return list(dict.fromkeys((_in_vrf(management), "")))


def users(management: Management) -> str:
    text = ""
    for user in management.users:
        # `nopassword` would let anyone in; `*` is a hash that nothing matches.
        secret = f"sha512 {placeholder(user.password)}" if user.password else "*"
        text += f"username {user.name} {_ROLES[user.role]} secret {secret}\n"
        for slot, key in zip(("", "secondary "), user.ssh_keys, strict=False):
            text += f"username {user.name} ssh-key {slot}{key}\n"
    return text


def naming_and_logging(gsc: Gsc) -> str:
    management = gsc.management
    lines = [] if management.lldp else ["no lldp run"]
    lines += [f"logging{_in_vrf(management)} host {server}" for server in management.syslog]
    lines.append(f"hostname {gsc.name}")
    lines += [f"ip name-server vrf {management.vrf or 'default'} {server}" for server in management.dns]
    if management.domain:
        lines.append(f"dns domain {management.domain}")
    return "\n".join(lines) + "\n"


def snmp(management: Management) -> str:
    if not (agent := management.snmp):
        return ""
    places = _everywhere(management) if management.allow else []
    lines = [f"ipv{family} access-list {ACL}{place}" for family in (4, 6) for place in places]
    details = {"contact": agent.contact, "location": agent.location}
    lines += [f"{key} {value}" for key, value in details.items() if value]
    lines.append(f"community {placeholder(agent.community)} ro")
    if management.vrf:
        lines.append(f"vrf {management.vrf}")
    return "".join(f"snmp-server {line}\n" for line in lines)


def access(management: Management, *, in_band: bool) -> Iterator[str]:
    if management.vrf:
        yield f"vrf instance {management.vrf}\n"
    api = "management api http-commands\n   no shutdown\n"
    guard = f"      ip access-group {ACL}\n      ipv6 access-group {ACL}\n" if management.allow else ""
    if management.vrf or management.allow:
        vrfs = filter(None, (management.vrf, "default" if in_band else ""))
        api += "".join(f"   !\n   vrf {vrf}\n      no shutdown\n{guard}" for vrf in vrfs)
    yield api
    yield "".join(
        f"{server.protocol}-server host {server.address}{_in_vrf(management)}"
        f" key 0 {placeholder(server.key)}\n"
        for server in management.aaa
    )
    groups = dict.fromkeys(_SERVER_GROUPS[server.protocol] for server in management.aaa)
    methods = " ".join([*groups, "local"])
    login = f"aaa authentication login default {methods}\n" if management.aaa else ""
    yield f"{login}aaa authorization exec default {methods}\n"


def port(management: Management) -> str:
    vrf = f"   vrf {management.vrf}\n" if management.vrf else ""
    return f"interface Management1\n{vrf}{address_lines(management.addresses, '   ')}"


def dhcp_relay(management: Management, server: str) -> str:
    """A server on the management port's own subnet can be reached only in that port's VRF."""
    near = any(ip_address(server) in ip_interface(each).network for each in management.addresses)
    command = "ipv6 dhcp relay destination" if ":" in server else "ip helper-address"
    return f"   {command} {server}{_in_vrf(management) if near else ''}\n"


def access_lists(management: Management) -> Iterator[str]:
    for family in (6, 4) if management.allow else ():
        rules = [f"permit {addresses(prefix)}" for prefix in management.allow if family_of(prefix) == family]
        entries = (f"   {n * 10} {rule}\n" for n, rule in enumerate([*rules, "deny any"], 1))
        yield f"{IP[family]} access-list standard {ACL}\n" + "".join(entries)


def routes_and_time(gsc: Gsc) -> str:
    management = gsc.management
    vrf = _in_vrf(management)
    distance = "" if vrf else f" {gateways.DISTANCE}"
    lines = [
        f"{IP[family_of(prefix)]} route{vrf} {prefix} {gateway}{distance}"
        for prefix, next_hops in gateways.routes(management, gsc.discards)
        for gateway in next_hops
    ]
    lines += [f"ntp server{vrf} {server}" for server in management.ntp]
    return "".join(f"{line}\n" for line in lines)


def ssh(management: Management, tenants: Sequence[Vrf]) -> str:
    """SSH answers in every VRF unless it is shut there. eAPI and SNMP answer only in those that they name."""
    places = _everywhere(management) if management.allow else ()
    lines = "".join(f"   {ip} access-group {ACL}{place} in\n" for ip in IP.values() for place in places)
    lines += "".join(f"   !\n   vrf {vrf.name}\n      shutdown\n" for vrf in tenants)
    return f"management ssh\n{lines}" if lines else ""
