"""The ACL that guards SSH, the API, SNMP and the tunnel. It applies before the switch's default firewall."""

from collections.abc import Iterator

from netwright_compiler.gsc import VXLAN_PORT, Family, Gsc, family_of
from netwright_compiler.gsc.interfaces import tenant_addresses
from netwright_vendors.api.platform import Unrenderable
from netwright_vendors.platforms.cumulus.render.acls import FAMILIES, listed
from netwright_vendors.platforms.cumulus.tree import Part, each_of

ACL = "netwright-management"
ALLOWED = "management.allow"  # the remark on the rules for those prefixes
_SERVICES = {"tcp": (22, 8765), "udp": (161,)}
_ITSELF = {4: "127.0.0.0/8", 6: "::1/128"}


def parts(gsc: Gsc) -> Iterator[Part]:
    if any(acl.name == ACL for acl in gsc.acls):
        raise Unrenderable(f"cumulus has its own ACL {ACL}", feature="acl", item=ACL, help="rename yours")
    for family in FAMILIES:
        if rules := [*_against_tenants(gsc, family), *_against_strangers(gsc, family), *_tunnel(gsc, family)]:
            yield listed(ACL, family, rules)
            yield {"system": {"control-plane": {"acl": {f"{ACL}-v{family}": {"inbound": True}}}}}


def _against_tenants(gsc: Gsc, family: Family) -> Iterator[Part]:
    """SSH and the API answer in every VRF, and a rule for the whole switch cannot name one. So it names the
    addresses that a tenant can reach. SNMP listens only in the management VRF.
    """
    addresses = {
        address: vrf for address, vrf in tenant_addresses(gsc).items() if family_of(address) == family
    }
    for address in addresses.keys() & {each.partition("/")[0] for each in gsc.management.addresses}:
        message = f"cumulus cannot keep {addresses[address]} out, as it has the management address {address}"
        raise Unrenderable(message, feature="tenants", item=addresses[address], help="renumber one of them")
    for target in (*map(_host, addresses), *(["fe80::/10"] if family == 6 and gsc.vrfs else [])):
        yield _rule("deny", "tcp", {"dest-ip": target})


def _against_strangers(gsc: Gsc, family: Family) -> Iterator[Part]:
    if allow := gsc.management.allow:
        sources = {_ITSELF[family]: "the switch itself"} | {
            each: ALLOWED for each in allow if family_of(each) == family
        }
        for protocol in _SERVICES:
            for source, remark in sources.items():
                yield {"remark": remark, **_rule("permit", protocol, {"source-ip": source})}
            yield _rule("deny", protocol, {})


def _tunnel(gsc: Gsc, family: Family) -> Iterator[Part]:
    """Linux takes VXLAN at each of its addresses, also at a gateway that hosts can reach."""
    if gsc.tunnel:
        # The rule that lets VXLAN in at this address cannot tell one VRF from another.
        if vrf := tenant_addresses(gsc).get(gsc.tunnel.source):
            message = f"cumulus cannot keep {vrf} out, as it has the tunnel's address {gsc.tunnel.source}"
            raise Unrenderable(message, feature="tenants", item=vrf, help="renumber one of them")
        if family_of(gsc.tunnel.source) == family:
            own = {"dest-ip": _host(gsc.tunnel.source)}
            yield {"remark": "the tunnel's address", **_rule("permit", "udp", own, (VXLAN_PORT,))}
        yield _rule("deny", "udp", {}, (VXLAN_PORT,))


def _host(address: str) -> str:
    return f"{address}/{32 if family_of(address) == 4 else 128}"


def _rule(action: str, protocol: str, addresses: Part, numbers: tuple[int, ...] = ()) -> Part:
    ports = {"dest-port": each_of(numbers or _SERVICES[protocol])}
    return {"action": {action: True}, "match": {"ip": {"protocol": protocol, **addresses, protocol: ports}}}
