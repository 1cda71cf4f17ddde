"""Moves traffic off a switch or an interface by rewriting its GSC. Each feature does its own part.

warm: routes are announced as less preferred. Traffic moves wherever it has another way.
drained: a switch announces only its own loopbacks, and an interface carries no routes at all.
"""

from collections.abc import Collection

from msgspec.structs import replace

from netwright_compiler.features import FEATURES
from netwright_compiler.features.bgp import drained_ports
from netwright_compiler.gsc import ABSENT, Gsc, Level
from netwright_compiler.gsc.interfaces import with_subinterfaces

__all__ = ["drain_ports", "drain_switch", "drained_ports"]


def drain_switch(gsc: Gsc, level: Level) -> Gsc:
    if gsc.state in (level, "drained", "provisioning", *ABSENT):
        return gsc
    for feature in FEATURES:
        gsc = feature.drain_switch(gsc, level)
    return replace(gsc, state=level)


def drain_ports(gsc: Gsc, names: Collection[str], level: Level) -> Gsc:
    """`names` are interfaces of any kind, or the addresses of BGP neighbors that are on no interface.

    Warming takes both ends of a link, as each makes only what it sends less preferred. One end can drain it.
    """
    if gsc.lags:
        # A LAG is drained with its last member that is up.
        in_use = {port.lag for port in gsc.ports if port.enabled and port.name not in names}
        named = {port.lag for port in gsc.ports if port.name in names}
        names = {*names, *(lag.name for lag in gsc.lags if lag.id in named - in_use)}
    names = with_subinterfaces(gsc, names)
    for feature in FEATURES:
        gsc = feature.drain_interfaces(gsc, names, level)
    return gsc
