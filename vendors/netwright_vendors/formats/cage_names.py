"""The native names of whole cages: those that the model gives, or else the platform's usual ones."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from netwright_compiler.gsc import Hardware
from netwright_vendors.api.platform import Unrenderable


@dataclass(frozen=True, eq=False)
class Naming:
    platform: str
    shape: str  # a pattern for the names that the platform can have, with a group for the number
    usual: Callable[[Hardware, int], str]

    def name(self, hardware: Hardware, cage: int, speed: int = 0) -> str:
        if not hardware.groups:
            return self.usual(hardware, cage)
        return _name(self, hardware, cage, speed)

    def number(self, hardware: Hardware, cage: int) -> int:
        """The one in the cage's name."""
        return _number(self.shape, self.name(hardware, cage))


def _given(naming: Naming, hardware: Hardware, cage: int, speed: int) -> str:
    return hardware.group(cage).name(naming.platform, cage, speed) or naming.usual(hardware, cage)


@lru_cache(maxsize=1 << 14)
def _name(naming: Naming, hardware: Hardware, cage: int, speed: int) -> str:
    _require_sound(naming, hardware)
    return _given(naming, hardware, cage, speed)


@lru_cache(maxsize=1 << 14)
def _number(shape: str, name: str) -> int:
    found = re.fullmatch(shape, name)
    return int(found[1]) if found else -1


@lru_cache(maxsize=256)
def _require_sound(naming: Naming, hardware: Hardware) -> None:
    """A name that the platform cannot have would be missed by whatever looks for ports in its configs."""
    owners: dict[int, int] = {}
    for group in hardware.groups:
        speeds = (each.platform.partition("@")[2].removesuffix("G") for each in group.names)
        for speed in sorted({0, *(int(speed) for speed in speeds if speed)}):
            for cage in group.cages:
                name = _given(naming, hardware, cage, speed)
                if (number := _number(naming.shape, name)) < 0:
                    message = f"{hardware.model} calls a cage {name}, which is no name on {naming.platform}"
                    help = f"write the model's `names` like {naming.usual(hardware, cage)}"
                elif owners.setdefault(number, cage) != cage:
                    message = f"on {naming.platform}, cages {owners[number]} and {cage} of {hardware.model} "
                    message += f"both have the number of {name}"
                    help = "give each of the model's groups `names` of its own"
                else:
                    continue
                raise Unrenderable(message, feature="hardware", help=help)
