"""A switch model as renderers and the twin see it: its cages, their native names and its chip's limits."""

from functools import lru_cache

from netwright_compiler.base.frozen import Frozen

# The ports, their speed and the lanes that each takes, for breakouts whose lanes the model states.
BreakoutLanes = tuple[tuple[int, int, int], ...]


class CageNames(Frozen):
    """What one platform calls the whole cages of a group: a number that counts up between two texts."""

    platform: str  # or `junos@10G`, for the names of cages that run at that speed
    prefix: str
    first: int
    step: int
    suffix: str


class CageGroup(Frozen):
    """Consecutive cages of one kind. A switch's cages are numbered from 1, through all its groups."""

    first: int
    count: int
    speed: int  # the highest of a whole cage, in Gb/s
    lanes: int  # electrical lanes in a cage
    connector: str  # osfp, qsfp-dd, qsfp28, sfp28, sfp+ and so on, or rj45; empty when not known
    breakout_lanes: BreakoutLanes
    names: tuple[CageNames, ...]  # a platform that is not here names the cages in its usual way

    @property
    def cages(self) -> range:
        return range(self.first, self.first + self.count)

    def name(self, platform: str, cage: int, speed: int = 0) -> str:
        """The native name of the whole cage, or nothing if the model gives none for this platform."""
        for wanted in (f"{platform}@{speed}G", platform) if self.names else ():
            for each in self.names:
                if each.platform == wanted:
                    return f"{each.prefix}{each.first + (cage - self.first) * each.step}{each.suffix}"
        return ""


class Hardware(Frozen, cache_hash=True):
    """`cage_speed`, `lanes` and `breakout_lanes` are those of the first group. Ask `group` about a port."""

    model: str
    cages: int  # without the side ports, which are numbered after these and are used only when asked for
    cage_speed: int  # Gb/s
    lanes: int
    max_routes: int = 0  # forwarding entries; this and the limits below are 0 when not known
    breakout_lanes: BreakoutLanes = ()
    groups: tuple[CageGroup, ...] = ()  # empty if the fields above say all that is known of the cages
    height: int = 0  # in rack units
    chip: str = ""  # such as tomahawk5 or spectrum-4
    max_paths: int = 0  # next hops of one route
    buffer_kb: int = 0  # for packets, shared by all ports

    def all_groups(self) -> tuple[CageGroup, ...]:
        """Those of the side ports too."""
        return self.groups or _one_group(self.cages, self.cage_speed, self.lanes, self.breakout_lanes)

    def lanes_of(self, cage: int) -> int:
        """Quicker than asking `group`, as renderers ask for every port."""
        return self.group(cage).lanes if self.groups else self.lanes

    def group(self, cage: int) -> CageGroup:
        groups = self.all_groups()
        for group in groups:
            if cage < group.first + group.count:
                return group
        return groups[-1]


@lru_cache(maxsize=256)
def _one_group(cages: int, speed: int, lanes: int, breakout_lanes: BreakoutLanes) -> tuple[CageGroup, ...]:
    return (CageGroup(1, cages, speed, lanes, "", breakout_lanes, ()),)
