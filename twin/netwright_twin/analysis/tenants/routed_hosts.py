"""The hosts that speak BGP outside any tenant."""

from collections.abc import Iterator, Sequence

from netwright_twin.analysis.tenants.pairs import Loss
from netwright_twin.engine.prefixes import Bits
from netwright_twin.overlay import Endpoint, Overlay


def underlay_losses(overlay: Overlay, hosts: Sequence[Endpoint]) -> Iterator[Loss]:
    """From one host of each switch. The underlay's sets of destinations show which packets to follow."""
    network = overlay.underlay
    senders = {(access.switch, each.family): each for each in hosts for access in overlay.uplinks(each)}
    targets = {each: network.space.destination(each.address) for each in hosts}
    known = {number: each for each, number in targets.items() if number is not None}
    wanted, unknown = Bits(known), [each for each, number in targets.items() if number is None]
    for (switch, family), source in senders.items():
        missing = (known[number] for number in wanted - network.forwarding.answers("always")[switch])
        for target in (*missing, *unknown):
            if target.family == family and not overlay.delivers(source, target, None):
                yield Loss(source, target, overlay.trace(source, target, None)[0])
