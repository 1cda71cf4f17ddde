"""What a feature asks of `allocation.ids`: a pool of small numbers, and its claims on them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from netwright_compiler.base.sources import Location


@dataclass(frozen=True)
class IdPool:
    table: str  # has no spaces, which separate it from the key where a pin is recorded
    noun: str  # for messages: "VNIs"
    ranges: Sequence[range]  # sorted and apart; they never hold 0
    at: Location | None
    help: str
    switches: Sequence[str] = ()  # by path, those that share it; none for a pool of the whole network
    reserved: Collection[int] = ()  # never given to a new claim
    strict: bool = False  # a value that is no longer in the ranges is replaced, where otherwise it stays
    shares_pins: bool = False  # several claims may be pinned to one value

    def keeps(self, value: int) -> bool:
        return not self.strict or any(value in each for each in self.ranges)


@dataclass(slots=True, eq=False)
class IdClaim:
    key: str
    owner: str  # for messages
    holder: str = "/"  # whose part of the allocations stores it
    value: int = 0
    pin: Location | None = None
    only_on: str = ""  # the one switch that uses the value, of several that share the pool
