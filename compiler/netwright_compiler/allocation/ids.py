"""Small numbers that are handed out one at a time: VNIs, VLANs, LAG and segment ids, and hosts' addresses.

A network has thousands of such pools, most with a few members, so none may cost a pass over all allocations.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain

from netwright_compiler.allocation.allocations import stored_number
from netwright_compiler.allocation.ledger import Holders, entries
from netwright_compiler.allocation.pools import Allocator
from netwright_compiler.base.ids import IdClaim, IdPool

_LAST = "last-given"


class Ids:
    """A value stays with its key. New ones follow the last that was given, so a freed one is reused last."""

    def __init__(self, allocator: Allocator) -> None:
        self._allocator = allocator
        self._ledger = allocator.ledger
        self._problems = allocator.problems

    def assign(self, pool: IdPool, claims: Sequence[IdClaim]) -> None:
        """Pins come first, then what the claims have, then what a revert gives back, then free values."""
        previous, restored, *running = (self._stored(pool, number) for number in range(len(self._sources)))
        taken = self._pin(pool, claims)
        self._report_displaced(pool, self._keep(pool, claims, previous, taken))
        for table in running:
            self._keep(pool, claims, table, taken)
        barred = {*taken, *pool.reserved, *(value for table in running for value in table.values())}
        for claim in claims:
            value = restored.get(claim.key)
            if not claim.value and value is not None and value not in barred and pool.keeps(value):
                claim.value = value
                barred.add(value)
        ledger, holder = self._ledger, pool.switches[0] if pool.switches else "/"
        last = stored_number(ledger.before(holder, _LAST).get(pool.table, "0"))
        free = _free(pool.ranges, last, barred, set(previous.values()))
        for claim in claims:
            if not claim.value:
                claim.value = last = next(free, 0)
            if not claim.value:
                self._exhausted(pool, [each for each in claims if not each.value])
                return
            ledger.table(claim.holder, pool.table)[claim.key] = str(claim.value)
        if last:
            ledger.table(holder, _LAST)[pool.table] = str(last)

    def _keep(
        self, pool: IdPool, claims: Sequence[IdClaim], table: Mapping[str, int], taken: dict[int, IdClaim]
    ) -> list[tuple[IdClaim, IdClaim]]:
        """Gives claims their values in `table`. Returns each that lost its value, with the claim that won."""
        lost = []
        for claim in claims:
            if claim.value or (value := table.get(claim.key)) is None or not pool.keeps(value):
                continue
            other = taken.setdefault(value, claim)
            shared_before = pool.shares_pins and table.get(other.key) == value
            apart = claim.only_on and other.only_on and claim.only_on != other.only_on
            if other is claim or shared_before or apart:
                claim.value = value
            else:
                lost.append((claim, other))
        return lost

    def _report_displaced(self, pool: IdPool, lost: Sequence[tuple[IdClaim, IdClaim]]) -> None:
        for claim, other in lost:
            if other.pin and not self._allocator.displace:
                message = f"{other.owner} is pinned to one of the {pool.noun}, which {claim.owner} has"
                help = "pin another value, or set `displace: true` to renumber what has it now"
                self._problems.add("duplicate-address", message, other.pin, help)

    def _pin(self, pool: IdPool, claims: Sequence[IdClaim]) -> dict[int, IdClaim]:
        taken: dict[int, IdClaim] = {}
        for claim in claims:
            if claim.pin:
                self._ledger.mark_pinned(claim.holder, pool.table, claim.key)
                if (other := taken.setdefault(claim.value, claim)) is not claim and not pool.shares_pins:
                    message = f"{claim.owner} and {other.owner} are pinned to the same one of the {pool.noun}"
                    self._problems.add("duplicate-address", message, claim.pin, "pin another for one of them")
        return taken

    def _exhausted(self, pool: IdPool, left: Sequence[IdClaim]) -> None:
        owners = f"{left[0].owner} and {len(left) - 1:,} more get" if left[1:] else f"{left[0].owner} gets"
        held = (
            "; values that a target still runs are free after the next rollout" if self._ledger.held else ""
        )
        message = f"the range of {pool.noun} is exhausted: {owners} none"
        self._problems.add("pool-exhausted", message, pool.at, pool.help + held)

    @cached_property
    def _sources(self) -> list[Holders]:
        return [self._ledger.previous, self._ledger.restored, *self._ledger.running]

    @cached_property
    def _tables(self) -> list[dict[str, list[Mapping[str, str]]]]:
        """For each source, the tables of all holders by name."""
        found: list[dict[str, list[Mapping[str, str]]]] = []
        for holders in self._sources:
            found.append(defaultdict(list))
            for tables in holders.values():
                for name, table in tables.items():
                    found[-1][name].append(table)
        return found

    def _stored(self, pool: IdPool, source: int) -> dict[str, int]:
        if pool.switches:
            tables = [entries(self._sources[source], switch, pool.table) for switch in pool.switches]
        else:
            tables = self._tables[source].get(pool.table, [])
        return {key: stored_number(text) for table in tables for key, text in table.items()}


def _free(ranges: Sequence[range], last: int, barred: Collection[int], freed: set[int]) -> Iterator[int]:
    after = (range(max(each.start, last + 1), each.stop) for each in ranges)
    before = (range(each.start, min(each.stop, last + 1)) for each in ranges)
    yield from (value for value in chain(*after, *before) if value not in barred and value not in freed)
    yield from (value for value in sorted(freed) if value not in barred and any(value in r for r in ranges))
