"""Whether a host or an external peer goes on working when its port gets another config."""

from collections.abc import Collection, Iterator

from netwright_compiler.gsc import Gsc, Port, Vlan, family_of
from netwright_controller.planning.variants import all_fields_but
from netwright_twin.engine import Admission
from netwright_twin.transitions import Attached, Gateway, listening

# The others are judged one by one, or do not matter to what is on the port.
_port_settings = all_fields_but(
    Port,
    "name cage lane peer peer_port enabled mtu addresses lossless description cable_m vlan tagged vrf "
    "acl_in acl_out",
)


def keeps_link(was: Port, now: Port) -> bool:
    return (
        _port_settings(was) == _port_settings(now)
        and was.vlan in (0, now.vlan)
        and now.enabled >= was.enabled
    )


def keeps_service(old: Attached, was: Port, new: Attached, now: Port, leaves: Collection[str] = ()) -> bool:
    """Whether what is on the port works as it is set up, while the link is up. It may gain, or be renamed.

    It may also lose the tenants that it `leaves`, if it has others.
    """
    before, after = old.gateways(was), new.gateways(now)
    kept = [place for place in before if place.tenant not in leaves] or before
    return (
        now.lossless >= was.lossless
        and old.bond(was) == new.bond(now)
        and not lowers_mtu(old, was, new, now)
        and all(
            place in after and _keeps_gateway(old.gsc, before[place], new.gsc, after[place], was.kind)
            for place in kept
        )
    )


def lowers_mtu(old: Attached, was: Port, new: Attached, now: Port) -> bool:
    def mtus(attached: Attached, port: Port) -> dict[object, int]:
        most = min(port.mtu, attached.link(port).mtu)
        return {place: min(most, each.mtu) for place, each in attached.gateways(port).items()} or {"": most}

    before, after = mtus(old, was), mtus(new, now)
    return any(after.get(place, mtu) < mtu for place, mtu in before.items())


def _keeps_gateway(old: Gsc, was: Gateway, new: Gsc, now: Gateway, kind: str) -> bool:
    return (
        set(now.addresses) >= set(was.addresses)
        and _relayed_families(now) >= _relayed_families(was)
        and set(_sessions(new, now)) >= set(_sessions(old, was))
        and not (kind == "external" and _limit_may_trip(old, new, was.name))
    )


def _relayed_families(gateway: Gateway) -> set[int]:
    """Hosts that can reach no DHCP server lose their addresses when the leases end."""
    return set(map(family_of, gateway.dhcp_relays if isinstance(gateway, Vlan) else ()))


def _limit_may_trip(old: Gsc, new: Gsc, name: str) -> bool:
    """Whether the peer may now be sending more routes than its new limit, which would end its session."""
    if not (old.bgp and new.bgp):
        return False
    was, now = ({group.name: group.max_prefixes for group in bgp.groups} for bgp in (old.bgp, new.bgp))
    limits = {each.address: now[each.group] for each in new.bgp.neighbors if each.port == name}
    return any(
        0 < limits.get(each.address, 0) < min(was[each.group], Admission(old, each).at_most())
        for each in old.bgp.neighbors
        if each.port == name
    )


def _sessions(gsc: Gsc, gateway: Gateway) -> Iterator[tuple[object, ...]]:
    """What an external peer, or a host that speaks BGP, must be configured to match."""
    if bgp := gsc.bgp:
        own = bgp.confederation.id if bgp.confederation else bgp.asn
        groups = {group.name: (group.local_as or own, group.password) for group in bgp.groups}
        yield from ((n.asn, n.address, groups[n.group]) for n in bgp.neighbors if n.port == gateway.name)
        yield from ((each.asn, groups[each.group]) for each in listening(gsc, gateway))
