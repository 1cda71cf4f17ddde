"""The hosts that speak BGP outside any tenant."""

from collections.abc import Iterator, Sequence

from netwright_twin.analysis.tenants.pairs import Loss
from netwright_twin.engine.prefixes import Bits, union
from netwright_twin.overlay import Endpoint, Overlay


def underlay_losses(overlay: Overlay, hosts: Sequence[Endpoint]) -> Iterator[Loss]:
    """From one host of each set of switches. The underlay's tables show which packets to follow."""
    network = overlay.underlay
    senders = {(frozenset(a.switch for a in overlay.uplinks(each)), each.family): each for each in hosts}
    targets = {each: network.space.destination(each.address) for each in hosts}
    known = {number: each for each, number in targets.items() if number is not None}
    wanted, unknown = Bits(known), [each for each, number in targets.items() if number is None]
    for (switches, family), source in senders.items():
        missing = union([wanted - network.forwarding.answers("always")[switch] for switch in switches])
        for target in (*map(known.__getitem__, missing), *unknown) if switches else ():
            if target.family == family and not overlay.delivers(source, target, None):
                yield Loss(source, target, overlay.trace(source, target, None)[0])
