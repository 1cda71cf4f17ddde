"""Junos static routes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from netwright_compiler.gsc import Family, Gsc, family_of
from netwright_vendors.formats import static
from netwright_vendors.formats.text.tree import Tree
from netwright_vendors.platforms.junos.notation import leaves, one_or_list, section


def settings(gsc: Gsc) -> dict[str, list[str]]:
    return vrf_settings(gsc)[""]


def vrf_settings(gsc: Gsc) -> defaultdict[str, dict[str, list[str]]]:
    """Without `resolve`, Junos uses a next hop only while it is on a connected subnet."""
    found: defaultdict[str, dict[str, list[str]]] = defaultdict(dict)
    for vrf, prefix, hops in static.in_every_vrf(gsc):
        found[vrf][prefix] = [f"next-hop {one_or_list(list(hops))}" if hops else "discard"]
    return found


def tables(routes: Mapping[str, Sequence[str]], instance: str = "") -> Tree:
    """`routes` gives each prefix its settings. Junos prints a lone one on the line of its route."""
    found: dict[Family, Tree] = {4: {}, 6: {}}
    for to, how in routes.items():
        found[family_of(to)] |= (
            leaves(f"route {to} {how[0]}") if len(how) == 1 else {f"route {to}": leaves(*how)}
        )
    return section(f"rib {instance}inet6.0", section("static", found[6])) | section("static", found[4])
