"""ACLs as Junos firewall filters: one for each IP family, and one for bridged ports."""

from collections.abc import Sequence

from netwright_compiler.gsc import Acl, AclRule, Family, Gsc, Lag, Port, Subinterface, Vlan, family_of
from netwright_vendors.api.platform import Unrenderable
from netwright_vendors.formats.acls import NEIGHBOR_DISCOVERY
from netwright_vendors.formats.text.tree import Tree
from netwright_vendors.platforms.junos.notation import leaves, one_or_list, section
from netwright_vendors.platforms.junos.render.management import INET, PROTOCOL

ACCEPT: Tree = leaves("then accept")
DISCARD: Tree = {"then": leaves("discard")}
_LONGEST_NAME = 64
_PROTOCOLS = {1: "icmp", 6: "tcp", 17: "udp", 58: "icmp6"}
_LINK_PROTOCOLS = "[ arp 0x8809 0x88cc ]"  # with LACP and LLDP
_DISCOVERY = leaves("next-header icmp6", f"icmp-type {one_or_list(list(map(str, NEIGHBOR_DISCOVERY)))}")

Filtered = Port | Lag | Subinterface | Vlan


def binding(interface: Filtered, family: Family | None = None) -> Tree:
    """Without a family, for a bridged port."""
    bound = {"input": interface.acl_in, "output": interface.acl_out}
    return section("filter", leaves(*(f"{way} {_name(acl, family)}" for way, acl in bound.items() if acl)))


def filters(gsc: Gsc) -> Tree:
    """Only the forms that an interface uses."""
    if not gsc.acls:
        return {}
    used: dict[Family | None, set[str]] = {4: set(), 6: set(), None: set()}
    every: tuple[Filtered, ...] = (*gsc.ports, *gsc.lags, *gsc.subinterfaces, *gsc.vlans)
    for each in every:
        forms: list[Family | None] = [4, 6] if each.unnumbered else [family_of(a) for a in each.addresses]
        bridged = isinstance(each, Port | Lag) and (each.vlan or each.tagged)
        for form in [None] if bridged else forms:
            used[form] |= {each.acl_in, each.acl_out}
    found: Tree = {}
    for form, names in used.items():
        bodies = {
            f"filter {_name(acl.name, form)}": _terms(acl, form) for acl in gsc.acls if acl.name in names
        }
        found |= section(f"family {INET[form] if form else 'ethernet-switching'}", bodies)
    return found


def _name(acl: str, family: Family | None) -> str:
    return _fitting(f"acl-{acl}-v{family}" if family else f"acl-{acl}-bridged", acl)


def _fitting(name: str, acl: str) -> str:
    if len(name) > _LONGEST_NAME:
        message = (
            f"junos takes at most {_LONGEST_NAME} characters for a filter or a term, and {name} has more"
        )
        raise Unrenderable(message, feature="acl", item=acl, help="shorten the name of the ACL or the rule")
    return name


def _terms(acl: Acl, family: Family | None) -> Tree:
    terms: Tree = {}
    if not family:
        terms["term link"] = {"from": leaves(f"ether-type {_LINK_PROTOCOLS}"), **ACCEPT}
    if family != 4:
        terms["term discovery"] = {"from": _DISCOVERY if family else _in_frame(6, _DISCOVERY), **ACCEPT}
    for rule in (each for each in acl.rules if family in (None, each.family)):
        name = _fitting(f"v{rule.family}-{rule.name}", acl.name)
        verdict = ACCEPT if rule.action == "permit" else DISCARD
        terms[f"term {name}"] = section("from", _match(rule, bridged=not family)) | verdict
    return terms | {"term otherwise": DISCARD}


def _match(rule: AclRule, *, bridged: bool) -> Tree:
    prefix = {4: "ip-", 6: "ip6-"}[rule.family] if bridged else ""
    protocol = "ip-protocol" if bridged and rule.family == 4 else PROTOCOL[rule.family]
    match = {
        **section(f"{prefix}source-address", leaves(*rule.sources)),
        **section(f"{prefix}destination-address", leaves(*rule.destinations)),
        **leaves(
            rule.protocol is not None and f"{protocol} {_PROTOCOLS.get(rule.protocol, rule.protocol)}",
            rule.source_ports and f"source-port {_ports(rule.source_ports)}",
            rule.destination_ports and f"destination-port {_ports(rule.destination_ports)}",
            rule.established and "tcp-established",
        ),
    }
    return _in_frame(rule.family, match) if bridged else match


def _in_frame(family: Family, match: Tree) -> Tree:
    if family == 4:
        return leaves("ether-type ipv4") | match
    return leaves("ether-type ipv6") | section("ip-version", section("ipv6", match))


def _ports(ranges: Sequence[tuple[int, int]]) -> str:
    return one_or_list([str(first) if first == last else f"{first}-{last}" for first, last in ranges])
