"""PFC headroom: the buffer for what still arrives on a port after it has asked its peer to pause."""

_NS_PER_METRE = 5  # light in fiber, which is a little slower than a signal in copper
_ETHERNET_OVERHEAD = 22  # header, tag and checksum
# The most that a peer may go on sending, by speed, in quanta of 64 bytes (IEEE 802.3, annex 31B).
_PAUSE_QUANTA = {1: 2, 10: 67, 25: 80, 40: 118, 50: 147, 100: 394, 200: 453, 400: 905}


def in_flight(speed: int, metres: int, mtu: int) -> int:
    """In bytes: a round trip, the peer's reaction, and the frame that each end may just have started."""
    quanta = next((n for most, n in _PAUSE_QUANTA.items() if speed <= most), _PAUSE_QUANTA[400])
    return 2 * metres * _NS_PER_METRE * speed // 8 + 64 * quanta + 2 * (mtu + _ETHERNET_OVERHEAD)


def headroom_kb(speed: int, metres: int, mtu: int) -> int:
    """Twice what is in flight, because a chip stores packets in cells that small ones leave half empty."""
    return -(-2 * in_flight(speed, metres, mtu) // 1024)
