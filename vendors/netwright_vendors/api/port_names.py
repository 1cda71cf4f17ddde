"""The names under which a switch reports its ports."""

from collections.abc import Mapping
from functools import lru_cache
from operator import attrgetter

from netwright_compiler.gsc import Gsc, Hardware, Port, PortKind
from netwright_vendors.api import registry

_Socket = tuple[str, int, int, int, int, PortKind]
_socket_of = attrgetter("name", "cage", "speed", "lane", "split", "kind")


def port_name(platform: str, hardware: Hardware, port: Port) -> str:
    """Of one port, which need not be in use."""
    return registry.platform(platform).port_name(hardware, port)


def port_names(gsc: Gsc, platform: str = "") -> Mapping[str, str]:
    """From each port's name in the GSC to its native one. `platform` is that of a stand-in."""
    return _names(
        platform or gsc.platform,
        gsc.hardware,
        tuple(map(_socket_of, gsc.ports)),
    )


def interface_names(gsc: Gsc, platform: str = "") -> Mapping[str, str]:
    """The same for its ports, its LAGs and its subinterfaces, by which routes may leave."""
    ports = port_names(gsc, platform)
    if not (gsc.lags or gsc.subinterfaces):
        return ports
    naming = registry.platform(platform or gsc.platform).capabilities.interfaces
    names = {**ports, **{lag.name: naming.lag.format(lag.id) for lag in gsc.lags}}
    return names | {s.name: naming.subinterface.format(names[s.parent], s.tag) for s in gsc.subinterfaces}


# Switches of one role use the same ports, so a fleet needs few of these.
@lru_cache(maxsize=1024)
def _names(platform: str, hardware: Hardware, sockets: tuple[_Socket, ...]) -> Mapping[str, str]:
    return {socket[0]: port_name(platform, hardware, Port(*socket)) for socket in sockets}
