"""What Batfish makes of a switch's platform, as the platform's profile tells it."""

import re

from netwright_compiler.gsc import Gsc, Neighbor, PeerGroup
from netwright_vendors.api import registry
from netwright_vendors.api.profile import BatfishDialect, Patterns


def readable(gsc: Gsc) -> bool:
    return registry.profile(gsc.platform).batfish is not None


def of(gsc: Gsc) -> BatfishDialect:
    dialect = registry.profile(gsc.platform).batfish
    assert dialect, "a switch that is not readable needs a stand-in"
    return dialect


def unmodelled(gsc: Gsc) -> dict[str, Patterns]:
    """What the switch routes by, and Batfish would get wrong on its platform."""
    dialect, found = of(gsc), {}
    if gsc.bgp and dialect.unnumbered and any(port.unnumbered for port in gsc.ports):
        found[f"unnumbered BGP on {gsc.platform}"] = dialect.unnumbered
    if gsc.bgp and dialect.confederation and gsc.bgp.confederation:
        found[f"confederations on {gsc.platform}"] = dialect.confederation
    if _routes_by_large_communities(gsc):
        found["policy between switches that matches large communities"] = ()
    return found


def _routes_by_large_communities(gsc: Gsc) -> bool:
    """Batfish is given no external peer, so the policies toward those decide none of its routes."""
    large = {each.name for each in gsc.community_lists if any(c.count(":") == 2 for c in each.communities)}
    if not (large and gsc.bgp):
        return False
    inward = {port.name for port in gsc.ports if port.kind == "network"}
    sessions = [each for each in gsc.bgp.neighbors if each.port in inward]
    groups: list[Neighbor | PeerGroup] = [
        each for each in gsc.bgp.groups if any(session.group == each.name for session in sessions)
    ]
    bound = {name for each in [*groups, *sessions] for name in (each.import_policy, each.export_policy)}
    return any(
        term.communities in large for each in gsc.policies if each.name in bound for term in each.terms
    )


def subject_of(gsc: Gsc, warning: str) -> str:
    """The subject under which the profile lists a warning; empty for one that it does not list."""
    listed = {**of(gsc).harmless, **unmodelled(gsc)}
    return next((subject for subject, each in listed.items() if re.fullmatch("|".join(each), warning)), "")
