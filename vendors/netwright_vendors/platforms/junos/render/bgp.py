"""The routing options that go with BGP on Junos, in the default table or a VRF."""

from netwright_compiler.gsc import Bgp, Family, Gsc, family_of
from netwright_vendors.api.platform import Unrenderable
from netwright_vendors.formats.matching import by_vrf, widest_multipath
from netwright_vendors.formats.text.gateways import DEFAULT_ROUTES
from netwright_vendors.formats.text.tree import Tree, merge
from netwright_vendors.platforms.junos.notation import leaves, one_or_list, section
from netwright_vendors.platforms.junos.render import export, management, sessions, static

_ECMP_WIDTHS = (16, 32, 64, 128, 256, 512)
# Junos announces only what its table holds. This default route forwards nothing, and yields to any other.
_PLACEHOLDER = ["discard", "no-install", "preference 254"]


def multipath_limit(bgp: Bgp | None) -> Tree:
    if not bgp or bgp.max_paths == 1:
        return {}
    width = next((each for each in _ECMP_WIDTHS if each >= bgp.max_paths), _ECMP_WIDTHS[-1])
    if width != bgp.max_paths and widest_multipath(bgp) > min(width, bgp.max_paths):
        raise Unrenderable(
            f"junos cannot limit multipath to {bgp.max_paths} paths",
            feature="max-paths",
            help=f"choose one of {', '.join(map(str, _ECMP_WIDTHS))}",
        )
    return leaves(f"maximum-ecmp {width}")


def options(gsc: Gsc) -> Tree:
    routes = static.settings(gsc)
    if not gsc.management.vrf:
        routes |= management.gateway_routes(gsc.management, gsc.discards)
    if not (bgp := gsc.bgp):
        return section("routing-options", static.tables(routes))
    confederation = ""
    if bgp.confederation:
        members = one_or_list([str(asn) for asn in sorted({bgp.asn, *bgp.confederation.members})])
        confederation = f"confederation {bgp.confederation.id} members {members}"
    notation = " asdot-notation" if bgp.dotted else ""
    identity = leaves(f"router-id {bgp.router_id}", f"autonomous-system {bgp.asn}{notation}", confederation)
    forwarding = leaves(f"export {export.BALANCE}")
    # Turning this on may reset sessions, so a leaf has it before its first tenant.
    if gsc.tunnel or (export.runs_evpn(gsc) and not bgp.evpn_transit):
        forwarding["chained-composite-next-hop"] = {"ingress": leaves("evpn")}
    return section(
        "routing-options",
        tables(by_vrf(bgp)[""], routes),
        identity,
        leaves(sessions.restarts_gracefully(bgp) and "graceful-restart"),
        {"forwarding-table": forwarding},
    )


def tables(bgp: Bgp, routes: dict[str, list[str]], vrf: str = "") -> Tree:
    """The static routes and the aggregates of one VRF, to which `bgp` has been narrowed."""
    for group, family in sessions.groups_in_use(bgp):
        if group.default_originate and DEFAULT_ROUTES[family] not in routes:
            routes = routes | {DEFAULT_ROUTES[family]: _PLACEHOLDER}
    prefix = vrf and f"{vrf}."
    aggregates = section(f"rib {prefix}inet6.0", _aggregates(bgp, 6, vrf)) | _aggregates(bgp, 4, vrf)
    return merge(static.tables(routes, prefix), aggregates)


def _aggregates(bgp: Bgp, family: Family, vrf: str) -> Tree:
    # With a path of its own, an aggregate does not gather the AS numbers of the routes inside it.
    path = leaves("origin igp", "atomic-aggregate")
    body = leaves(f"policy {export.in_vrf(export.CONTRIBUTE, vrf)}") | {"as-path": path, "discard": {}}
    routes = {f"route {each.prefix}": body for each in bgp.aggregates if family_of(each.prefix) == family}
    return section("aggregate", routes)
