"""The NX-OS sections for management: logins, the management port, servers and monitoring.

The management port is always in the VRF `management`, whatever the intent calls it.
"""

from collections.abc import Iterable, Mapping

from netwright_compiler.gsc import Management, User, family_of
from netwright_vendors.api.secrets import placeholder
from netwright_vendors.formats.text.routemaps import IP, address_lines

ACL = {4: "netwright-management-v4", 6: "netwright-management-v6"}
_ROLES = {"admin": "network-admin", "viewer": "network-operator"}
_GROUPS = {"tacacs": "tacacs+", "radius": "radius"}


def _text(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def access(management: Management) -> str:
    return _text([*_users(management.users), *_servers(management), *_access_lists(management)])


def _users(users: tuple[User, ...]) -> Iterable[str]:
    # NX-OS cannot remove admin, so where the intent has no such user it is left without a password.
    for user in users if any(each.name == "admin" for each in users) else (User("admin"), *users):
        password = placeholder(user.password) if user.password else "!"
        yield f"username {user.name} password 5 {password} role {_ROLES[user.role]}"
        yield from (f"username {user.name} sshkey {key}" for key in user.ssh_keys)


def _servers(management: Management) -> Iterable[str]:
    for server in management.aaa:
        uses = " authentication accounting" if server.protocol == "radius" else ""
        yield f"{server.protocol}-server host {server.address} key 0 {placeholder(server.key)}{uses}"
    for protocol in dict.fromkeys(server.protocol for server in management.aaa):
        yield f"aaa group server {_GROUPS[protocol]} netwright-{protocol}"
        yield from (f"    server {each.address}" for each in management.aaa if each.protocol == protocol)
        yield "    use-vrf management"


def _access_lists(management: Management) -> Iterable[str]:
    for family in (4, 6) if management.allow else ():
        ip = IP[family]
        sources = [
            "any" if each.endswith("/0") else each for each in management.allow if family_of(each) == family
        ]
        rules = [f"permit {ip} {source} any" for source in sources]
        rules += ["deny tcp any any eq 22", "deny tcp any any eq 443", "deny udp any any eq snmp"]
        yield f"{ip} access-list {ACL[family]}"
        yield from (f"  {n * 10} {rule}" for n, rule in enumerate([*rules, f"permit {ip} any any"], 1))


def services(management: Management, filters: Mapping[int, str] | None) -> str:
    """`filters` names the access list of each family that guards SNMP."""
    lines = [f"ip domain-name {management.domain}"] if management.domain else []
    if agent := management.snmp:
        details = {"contact": agent.contact, "location": agent.location}
        lines += [f"snmp-server {key} {value}" for key, value in details.items() if value]
        community = f"snmp-server community {placeholder(agent.community)}"
        lines.append(f"{community} group network-operator")
        if filters:
            lines.append(f"{community} use-ipv4acl {filters[4]} use-ipv6acl {filters[6]}")
    lines += [f"ntp server {server} use-vrf management" for server in management.ntp]
    if groups := dict.fromkeys(f"netwright-{server.protocol}" for server in management.aaa):
        lines.append(f"aaa authentication login default group {' '.join(groups)} local")
    return _text(lines)


def vrf(management: Management) -> str:
    lines = ["vrf context management"]
    if management.dns:
        lines.append(f"  ip name-server {' '.join(management.dns)}")
    lines += [
        f"  ipv6 route 0::/0 {gateway}" if ":" in gateway else f"  ip route 0.0.0.0/0 {gateway}"
        for gateway in management.gateways
    ]
    return _text(lines)


def port(management: Management) -> str:
    guard = f"  ip access-group {ACL[4]} in\n  ipv6 traffic-filter {ACL[6]} in\n" if management.allow else ""
    return f"interface mgmt0\n{guard}  vrf member management\n{address_lines(management.addresses, '  ')}"


def terminals(filters: Mapping[int, str] | None) -> str:
    guard = f"  access-class {filters[4]} in\n  ipv6 access-class {filters[6]} in\n" if filters else ""
    return f"line console\nline vty\n{guard}"


def logging(management: Management) -> str:
    return _text(f"logging server {server} 5 use-vrf management" for server in management.syslog)
