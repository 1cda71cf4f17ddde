"""The renderer's own policies, which go before the GSC's in a session's chains.

Junos has no `network` or `default-originate`, and offers an export chain the whole routing table.
"""

from collections import defaultdict
from collections.abc import Sequence

from netwright_compiler.gsc import WARM_PREPEND, Aggregate, Bgp, Gsc, Origin, family_of
from netwright_vendors.formats.matching import by_vrf
from netwright_vendors.formats.text.gateways import DEFAULT_ROUTES
from netwright_vendors.formats.text.tree import Tree
from netwright_vendors.platforms.junos.notation import leaves
from netwright_vendors.platforms.junos.render.policy import community_name, prepend, term_of

ANNOUNCE = "netwright-announce"
CONTRIBUTE = "netwright-contribute"
BALANCE = "netwright-balance"
DEFAULT = "netwright-default"
EVPN_IN = "netwright-evpn-in"
EVPN_OUT = "netwright-evpn-out"
LEARN = "netwright-learn"  # leads the import chains in a VRF


def in_vrf(policy: str, vrf: str) -> str:
    return f"{policy}-{vrf}" if vrf else policy


def runs_evpn(gsc: Gsc) -> bool:
    return bool(gsc.bgp and any(neighbor.evpn for neighbor in gsc.bgp.neighbors))


def policies(gsc: Gsc) -> dict[str, Tree]:
    """Those of the default table, and those that every VRF shares."""
    if not (bgp := gsc.bgp):
        return {}
    own = by_vrf(bgp)[""]
    # Members of a confederation pass a next hop on unchanged, and no interior protocol resolves it.
    onward = ["next-hop self"] if bgp.confederation else []
    found = {
        ANNOUNCE: bgp_routes(["protocol bgp"], own.origins, own.aggregates, [*onward, "next policy"]),
        BALANCE: {"then": leaves("load-balance per-packet")},  # per flow, despite its name
    }
    if own.aggregates:
        # Only what BGP holds keeps an aggregate alive; by default any longer route would.
        found[CONTRIBUTE] = bgp_routes(
            ["protocol bgp"], own.origins, own.aggregates, ["accept"], tagged=False
        )
    if any(group.default_originate for group in bgp.groups):
        found[DEFAULT] = {
            f"term v{family}": term_of([f"route-filter {prefix} exact"], [*onward, "accept"])
            for family, prefix in DEFAULT_ROUTES.items()
        }
    if runs_evpn(gsc):
        found[EVPN_IN] = {"term evpn": term_of(["family evpn"], ["accept"])}
        found[EVPN_OUT] = _evpn_out(gsc, bgp)
    return found


def bgp_routes(
    learned: Sequence[str],
    origins: Sequence[Origin],
    aggregates: Sequence[Aggregate],
    actions: Sequence[str],
    *,
    tagged: bool = True,
) -> Tree:
    """A policy that applies `actions` to learned and announced routes, and rejects all others."""
    terms = {"term learned": term_of(learned, actions)}
    for protocol, routes in (("[ direct static ]", origins), ("aggregate", aggregates)):
        alike: dict[tuple[int, tuple[str, ...]], list[str]] = defaultdict(list)
        for each in routes:
            alike[family_of(each.prefix), each.communities].append(f"route-filter {each.prefix} exact")
        for (_, communities), filters in alike.items():
            tags = [f"community add {community_name(value)}" for value in communities if tagged]
            terms[f"term own-{len(terms)}"] = term_of([f"protocol {protocol}", *filters], [*tags, *actions])
    return terms | {"term otherwise": term_of((), ["reject"])}


def _evpn_out(gsc: Gsc, bgp: Bgp) -> Tree:
    """The switch's own EVPN routes have the protocol `evpn`, even those that a VRF's session learned.

    Junos would give them the session's address as their next hop. And `no-nexthop-change` holds for every
    family of a session, so the last term undoes it for IP routes.
    """
    own = ["reject"]
    if (tunnel := gsc.tunnel) and tunnel.drain != "drained":
        warm = [prepend(bgp.asn, WARM_PREPEND)] if tunnel.drain else []
        own = [*warm, f"next-hop {tunnel.source}", "accept"]
    return {
        "term learned": term_of(
            ["family evpn", "protocol bgp"], ["accept" if bgp.evpn_transit else "reject"]
        ),
        "term own": term_of(["family evpn"], own),
        "term underlay": term_of((), ["next-hop self", "next policy"]),
    }
