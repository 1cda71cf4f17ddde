"""The Junos sections for management: logins, the management port, servers and monitoring."""

from collections.abc import Sequence

from netwright_compiler.gsc import Family, Gsc, Management, User, family_of
from netwright_vendors.api.platform import Unrenderable
from netwright_vendors.api.secrets import placeholder
from netwright_vendors.formats.text import gateways
from netwright_vendors.formats.text.tree import Tree
from netwright_vendors.platforms.junos.notation import leaves, one_or_list, quoted, section
from netwright_vendors.platforms.junos.render import static

INET = {4: "inet", 6: "inet6"}
PROTOCOL: dict[Family, str] = {4: "protocol", 6: "next-header"}  # in a firewall filter
FILTER = "netwright-management-v"  # and the family
PORT = "re0:mgmt-0"
INSTANCE = "mgmt_junos"  # the only name that Junos allows
_CLASSES = {"admin": "super-user", "viewer": "read-only"}
_AAA = {"radius": "radius", "tacacs": "tacplus"}
_KEY_TYPES = {"ssh-rsa": "ssh-rsa", "ssh-ed25519": "ssh-ed25519", "ecdsa-sha2": "ssh-ecdsa"}
SECTIONS = gateways.Sections(
    services=(
        "protocols sflow collector",
        "services analytics",
        "snmp community",
        "snmp trap-group",
        "snmp v3",
        "system archival",
        "system name-server",
        "system ntp server",
        "system radius-server",
        "system services extension-service",
        "system syslog host",
        "system tacplus-server",
    ),
    unmanaged=(
        "groups",
        f"routing-instances {INSTANCE}",
        "routing-options rib inet6.0 static route ::/0",
        "routing-options static route 0.0.0.0/0",
        "system management-instance",
    ),
    in_vrf=INSTANCE,
)


def system(gsc: Gsc) -> Tree:
    management = gsc.management
    routed = f"routing-instance {INSTANCE}" if management.vrf else ""
    order = list(dict.fromkeys(_AAA[server.protocol] for server in management.aaa))
    servers: Tree = {f"{keyword}-server": {} for keyword in _AAA.values() if keyword in order}
    for each in management.aaa:
        servers[f"{_AAA[each.protocol]}-server"][each.address] = leaves(
            routed, f'secret "{placeholder(each.key)}"'
        )
    return section(
        "system",
        leaves(f"host-name {gsc.name}"),
        # No commit succeeds without this. A switch that has a root password keeps it.
        {"root-authentication": leaves('encrypted-password "*"')},
        section("login", {f"user {user.name}": _user(user) for user in management.users}),
        {"services": {"netconf": leaves("ssh"), "ssh": {}}},
        leaves(
            management.domain and f"domain-name {management.domain}",
            management.vrf and "management-instance",
            order and f"authentication-order {one_or_list([*order, 'password'])}",
        ),
        section("name-server", leaves(*(f"{server} {routed}".strip() for server in management.dns))),
        servers,
        section("syslog", {f"host {server}": leaves("any notice", routed) for server in management.syslog}),
        section("ntp", leaves(*(f"server {server} {routed}".strip() for server in management.ntp))),
    )


def _user(user: User) -> Tree:
    if user.name == "root":
        message = "on junos, root is not a login user"
        raise Unrenderable(message, feature="users", item=user.name, help="choose another name")
    password = user.password and f'encrypted-password "{placeholder(user.password)}"'
    keys = (f"{_key_type(key, user)} {quoted(key)}" for key in user.ssh_keys)
    return leaves(f"class {_CLASSES[user.role]}") | section("authentication", leaves(password, *keys))


def _key_type(key: str, user: User) -> str:
    if keyword := next((each for start, each in _KEY_TYPES.items() if key.startswith(start)), None):
        return keyword
    message = f"junos does not take the type of an SSH key of {user.name}"
    raise Unrenderable(message, feature="users", item=user.name, help="use an RSA, ECDSA or Ed25519 key")


def families(addresses: Sequence[str]) -> Tree:
    found: Tree = {}
    for address in addresses:
        found.setdefault(f"family {INET[family_of(address)]}", {})[f"address {address}"] = {}
    return found


def port(management: Management) -> Tree:
    # On Junos OS Evolved, the filter of the loopback does not see what the management port receives.
    guarded = {
        header: input_filter(management, 6 if header.endswith("6") else 4) | addresses
        for header, addresses in families(management.addresses).items()
    }
    return section(PORT, section("unit 0", guarded))


def gateway_routes(management: Management, discards: Sequence[str] = ()) -> dict[str, list[str]]:
    preference = [] if management.vrf else [f"preference {gateways.DISTANCE}"]
    return {
        prefix: [f"next-hop {one_or_list(next_hops)}", *preference]
        for prefix, next_hops in gateways.routes(management, discards)
    }


def instance(management: Management) -> Tree:
    if not management.vrf:
        return {}
    routes = section("routing-options", static.tables(gateway_routes(management), f"{INSTANCE}."))
    return {INSTANCE: routes | leaves(f"description {quoted(management.vrf)}")}


def snmp(management: Management) -> Tree:
    if not (agent := management.snmp):
        return {}
    community = leaves("authorization read-only", management.vrf and f"routing-instance {INSTANCE}")
    details = {"location": agent.location, "contact": agent.contact}
    body = leaves(*(f"{key} {quoted(text)}" for key, text in details.items() if text))
    body[f'community "{placeholder(agent.community)}"'] = community
    return section("snmp", body, leaves(management.vrf and "routing-instance-access"))


def input_filter(management: Management, family: Family) -> Tree:
    return {"filter": leaves(f"input {FILTER}{family}")} if management.allow else {}


def filters(management: Management) -> Tree:
    if not management.allow:
        return {}
    found: Tree = {}
    for family, protocol in PROTOCOL.items():
        sources = leaves(*(prefix for prefix in management.allow if family_of(prefix) == family))
        terms = {"term allowed": {"from": {"source-address": sources}, "then accept": {}}} if sources else {}
        for name, transport, ports in (("logins", "tcp", "[ 22 830 ]"), ("snmp", "udp", "161")):
            match = leaves(f"{protocol} {transport}", f"destination-port {ports}")
            terms[f"term {name}"] = {"from": match, "then": leaves("discard")}
        terms["term rest"] = leaves("then accept")
        found[f"family {INET[family]}"] = {f"filter {FILTER}{family}": terms}
    return found
