"""The hostname, the management port, accounts and management services. All of these are in the VRF `mgmt`."""

import re
from collections.abc import Iterator

from netwright_compiler.gsc import Gsc, Management, Snmp, User, family_of
from netwright_vendors.api.accepted import range_check
from netwright_vendors.api.platform import Unrenderable, require_range
from netwright_vendors.api.secrets import placeholder
from netwright_vendors.platforms.cumulus import accounts
from netwright_vendors.platforms.cumulus.render.interfaces import addressed
from netwright_vendors.platforms.cumulus.render.names import described
from netwright_vendors.platforms.cumulus.tree import Part, Tree, each_of

_VRF = "mgmt"
_KEY_TYPES = ("ecdsa-sha2-nistp256", "ecdsa-sha2-nistp384", "ecdsa-sha2-nistp521", "ssh-ed25519", "ssh-rsa")
_MAX_AAA_SERVERS = 8
_SYSTEM_ACCOUNTS = ("root", "daemon", "bin", "sys", "nobody", "www-data", "frr", "nvue", "ntp", "sshd")
# A commit leaves these as each switch has them. They are written so that the file can also replace a config
# by hand, which would otherwise turn off the API and the firewall.
_FACTORY = {
    "api": {"state": "enabled"},
    "config": {"auto-save": {"state": "disabled"}},
    "control-plane": {"acl": {f"acl-default-{name}": {"inbound": True} for name in ("dos", "whitelist")}},
    "aaa": {
        "class": {
            name: {"action": "allow", "command-path": {"/": {"permission": permission}}}
            for name, permission in (("nvapply", "all"), ("nvshow", "ro"), ("sudo", "all"))
        },
        "role": {
            "nvue-admin": {"class": {"nvapply": True}},
            accounts.VIEWER: {"class": {"nvshow": True}},
            accounts.ADMINISTRATOR: {"class": {"nvapply": True, "sudo": True}},
        },
    },
}


def parts(gsc: Gsc) -> Iterator[Part]:
    management = gsc.management
    _require_ranges(management)
    in_vrf = {"vrf": _VRF}
    leased = {"ipv4": {"dhcp-client": {"state": "enabled"}}}
    yield {"interface": {"eth0": {"type": "eth", **in_vrf, **(addressed(management.addresses) or leased)}}}
    yield {"interface": {"eth0": addressed(management.gateways, "gateway")}}
    yield {"system": {"hostname": gsc.name, "ssh-server": {"state": "enabled"}, **_FACTORY}}
    users = {user.name: accounts.mark(_account(user)) for user in management.users}
    factory = {accounts.FACTORY: {"role": accounts.ADMINISTRATOR}}
    yield {"system": {"aaa": {"user": factory | users}}}
    time_servers = {server: {"iburst": "enabled"} for server in management.ntp}
    yield {
        "system": {
            "aaa": _servers(management),
            "ntp": time_servers and {"state": "enabled", **in_vrf, "server": time_servers},
            "dns": {
                "server": dict.fromkeys(management.dns, in_vrf),
                "search": {management.domain: bool(management.domain)},
            },
            "syslog": {"server": dict.fromkeys(management.syslog, in_vrf)},
            "snmp-server": management.snmp and _snmp(management.snmp, management),
            "lldp": {"state": not management.lldp and "disabled"},
        }
    }


def _account(user: User) -> Tree:
    keys = {
        f"key{place}": dict(zip(("type", "key"), key.split(), strict=False))
        for place, key in enumerate(user.ssh_keys, 1)
    }
    return {
        "role": accounts.ADMINISTRATOR if user.role == "admin" else accounts.VIEWER,
        "hashed-password": user.password and placeholder(user.password),
        "ssh": {"authorized-key": keys},
    }


def _servers(management: Management) -> Part:
    found: dict[str, Part] = {}
    for protocol in dict.fromkeys(server.protocol for server in management.aaa):
        own = enumerate((server for server in management.aaa if server.protocol == protocol), 1)
        servers = {each.address: {"priority": place, "secret": placeholder(each.key)} for place, each in own}
        found[protocol] = {"vrf": _VRF, "server": servers}
    return found and {**found, "authentication": {"order": [*found, "local"]}}


def _snmp(snmp: Snmp, management: Management) -> Part:
    community = {placeholder(snmp.community): {"access": each_of(["any"])}}
    over_ipv6 = 6 in map(family_of, management.addresses)
    return {
        "state": "enabled",
        "listening-address": {"all": {"vrf": _VRF}, "all-v6": over_ipv6 and {"vrf": _VRF}},
        "readonly-community": community,
        "readonly-community-v6": over_ipv6 and community,
        "system-contact": described(snmp.contact, 255),
        "system-location": described(snmp.location, 255),
    }


@range_check
def _require_ranges(management: Management) -> None:
    for user in management.users:
        if user.name in _SYSTEM_ACCOUNTS or not re.fullmatch(r"[a-z_][a-z0-9_-]{0,31}", user.name):
            message = f"cumulus cannot have an account called {user.name}"
            help = "use up to 32 small letters, digits and _-, and no name that Linux has already"
            raise Unrenderable(message, feature="users", item=user.name, help=help)
        for kind in {key.split()[0] for key in user.ssh_keys}.difference(_KEY_TYPES):
            message = f"cumulus takes no SSH key of the type {kind}"
            raise Unrenderable(message, feature="users", item=user.name, help=f"use {', '.join(_KEY_TYPES)}")
    for protocol in ("tacacs", "radius"):
        count = sum(server.protocol == protocol for server in management.aaa)
        require_range("cumulus", "a number of servers", count, 0, _MAX_AAA_SERVERS, feature=protocol)
