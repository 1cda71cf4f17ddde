"""Things that are joined to one another, directly or through others."""

from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

T = TypeVar("T", bound=Hashable)


class Groups(Generic[T]):
    """Disjoint sets. Whatever has not been joined is a group of its own."""

    def __init__(self, pairs: Iterable[tuple[T, T]] = ()) -> None:
        self._parents: dict[T, T] = {}
        self.join(pairs)

    def join(self, pairs: Iterable[tuple[T, T]]) -> None:
        for one, other in pairs:
            if (one := self.of(one)) != (other := self.of(other)):
                self._parents[other] = one

    def of(self, member: T) -> T:
        """The member that stands for its group."""
        parents = self._parents
        while member in parents:
            parent = parents[member]
            parents[member] = member = parents.get(parent, parent)
        return member
