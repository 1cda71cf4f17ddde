"""The values that FRR takes, from the command definitions of 8.4 and 10.3. The narrower range counts."""

from collections.abc import Collection
from functools import partial

from netwright_compiler.gsc import Bgp, Gsc, PeerGroup
from netwright_vendors.api.accepted import range_check
from netwright_vendors.api.platform import Unrenderable, require_range
from netwright_vendors.formats.matching import announced

_MAX_PATHS = 256  # as Debian and SONiC build it
_MAX_TERMS = 6553  # they are numbered in tens, up to 65,535
_MAX_COMMUNITIES = 250  # a command holds up to 255 words
_MAX_METRIC = 2**32 - 1


@range_check
def require(gsc: Gsc, port_names: Collection[str]) -> None:
    """Raises for the first value that FRR would refuse or read as another."""
    platform = gsc.platform
    if gsc.bgp:
        _require_bgp(platform, gsc.bgp, port_names)
    for policy in gsc.policies:
        count = len(policy.terms)
        require_range(platform, "a number of terms", count, 0, _MAX_TERMS, feature="policy", item=policy.name)
        for term in policy.terms:
            for key, what, value, most in (
                ("med", "a MED", term.med, _MAX_METRIC),
                ("local_preference", "a local preference", term.local_preference, _MAX_METRIC),
                ("add", "a number of communities", len(term.add_communities), _MAX_COMMUNITIES),
            ):
                if value:
                    item = f"{policy.name} {term.name}"
                    require_range(platform, what, value, 0, most, feature=f"policy.{key}", item=item)


def _require_bgp(platform: str, bgp: Bgp, port_names: Collection[str]) -> None:
    require_range(platform, "a number of paths", bgp.max_paths, 1, _MAX_PATHS, feature="max-paths")
    tags = max((len(each.communities) for each in announced(bgp)), default=0)
    require_range(platform, "a number of communities on a prefix", tags, 0, _MAX_COMMUNITIES, feature="bgp")
    for group in bgp.groups:
        _require_group(platform, group)
        if group.name in port_names:
            raise Unrenderable(
                f"FRR would take the peer group {group.name} for the port of that name",
                feature="timers",
                item=group.name,
                help="rename the role or the external router that the group is named after",
            )


def _require_group(platform: str, group: PeerGroup) -> None:
    require = partial(require_range, platform, item=group.name)
    hold = group.hold
    require("a hold time", hold, 3, 65535, feature="timers.hold")
    # FRR lowers a longer keepalive to a third of the hold time, without a word.
    require(
        f"with a hold time of {hold} a keepalive", group.keepalive, 1, hold // 3, feature="timers.keepalive"
    )
    require("a count of its own AS number", group.allow_own_as, 0, 10, feature="allow-own-as")
    if bfd := group.bfd:
        require("a BFD interval", bfd.interval_ms, 10, 60_000, feature="bfd.interval_ms")
        require("a BFD multiplier", bfd.multiplier, 2, 255, feature="bfd.multiplier")
