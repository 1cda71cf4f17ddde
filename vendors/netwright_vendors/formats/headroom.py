"""Which lossless ports get headroom of their own, and for what length of cable."""

from netwright_compiler.gsc import Gsc, Port
from netwright_compiler.gsc.headroom import headroom_kb

_USUAL_METRES = 100  # what a switch is taken to allow for by itself
_STEPS = (
    5,
    40,
    _USUAL_METRES,
)  # and then every hundred, so that few ports differ and a new cable seldom does


def sized_length(gsc: Gsc, port: Port) -> int:
    """In metres, or 0 to leave the port to the platform.

    Unasked, only a long cable is sized, and only where the compiler could check it against the buffer.
    """
    if not (gsc.roce and port.lossless and port.cable_m):
        return 0
    if not (gsc.roce.headroom_by_cable or (gsc.hardware.buffer_kb and port.cable_m > _USUAL_METRES)):
        return 0
    return next((step for step in _STEPS if step >= port.cable_m), -(-port.cable_m // 100) * 100)


def sized_kb(gsc: Gsc, port: Port) -> int:
    metres = sized_length(gsc, port)
    return metres and headroom_kb(port.speed, metres, port.mtu)
