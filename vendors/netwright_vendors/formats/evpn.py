"""Which EVPN routes a switch sends, as a policy that any platform can write in its own syntax."""

from netwright_compiler.gsc import WARM_PREPEND, AsPathList, Gsc, Policy, Term
from netwright_vendors.api.platform import Unrenderable

EXPORT = "netwright-evpn-out"
_LEARNED = "netwright-evpn-learned"


def export_policy(gsc: Gsc) -> tuple[Policy, tuple[AsPathList, ...]] | None:
    """The policy for every EVPN session, and the lists that it names. None without such a session.

    A switch's own routes include what its VRFs' sessions learn, so their AS path need not be empty. A route
    that came over EVPN is told by its first AS number, which is an EVPN neighbor's.
    """
    if not (bgp := gsc.bgp) or not (neighbors := {each.asn for each in bgp.neighbors if each.evpn}):
        return None
    drain = gsc.tunnel.drain if gsc.tunnel else None
    if bgp.evpn_transit and not drain:
        return Policy(EXPORT, (Term("all", "permit"),)), ()
    in_vrfs = {each.asn for each in bgp.neighbors if each.vrf}
    in_vrfs |= {each.asn for each in bgp.listen_ranges if each.vrf}
    if shared := neighbors & in_vrfs:
        message = f"AS {min(shared)} is both an EVPN neighbor's and that of a peer in a tenant"
        raise Unrenderable(message, feature="vrf-sessions", help="give the peer another AS number")
    learned = Term("learned", "permit" if bgp.evpn_transit else "deny", as_paths=_LEARNED)
    own = Term("own", "deny" if drain == "drained" else "permit", prepend=WARM_PREPEND * (drain == "warm"))
    return Policy(EXPORT, (learned, own)), (AsPathList(_LEARNED, first=tuple(sorted(neighbors))),)
