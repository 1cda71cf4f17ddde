"""Finds a platform by name: the built-in ones, and those that other packages add by entry point."""

import functools
import importlib
from typing import Any, cast

from netwright_compiler.base.errors import BadInput
from netwright_compiler.base.spelling import closest
from netwright_vendors.api.platform import Platform
from netwright_vendors.api.profile import Profile

BUILT_IN = ("frr", "sonic", "eos", "junos", "nxos", "fboss", "cumulus")
STAND_IN = "frr"  # takes the place of any platform that the lab cannot run or Batfish cannot read
ENTRY_POINT_GROUP = "netwright.platforms"


def names() -> list[str]:
    return [*BUILT_IN, *sorted(_entry_points().keys() - set(BUILT_IN))]


@functools.cache
def platform(name: str) -> Platform:
    """A built-in name always means the built-in platform, whatever else is installed."""
    if name in BUILT_IN:
        return cast(Platform, importlib.import_module(f"netwright_vendors.platforms.{name}").PLATFORM)
    entry = _entry_points().get(name)
    if entry is None:
        close = closest(name, names())
        help = (f"did you mean {close}? " if close else "") + f"the platforms are {', '.join(names())}"
        raise BadInput("unknown-platform", f"there is no platform {name!r}", help=help)
    try:
        found = entry.load()
    except Exception as error:  # another package's code may fail in any way
        raise BadInput(
            "broken-platform",
            f"the platform {name!r} ({entry.value}) cannot be loaded: {error}",
            help="repair or remove the package that provides it",
        ) from error
    members = ["name", "capabilities", *(member for member in vars(Platform) if member[0] != "_")]
    if missing := sorted({member for member in members if not hasattr(found, member)}):
        raise BadInput(
            "broken-platform",
            f"the platform {name!r} ({entry.value}) lacks {', '.join(missing)}",
            help="the entry point must name an object with every member of the Platform protocol",
        )
    return cast(Platform, found)


@functools.cache
def profile(name: str) -> Profile:
    """The defaults serve a platform that has no profile, and one that is not installed here."""
    found = getattr(platform(name), "profile", None) if name in BUILT_IN or name in names() else None
    return found if isinstance(found, Profile) else Profile()


def _entry_points() -> dict[str, Any]:
    # Scanning the installed packages takes longer than rendering a small fabric.
    from importlib.metadata import entry_points

    return {entry.name: entry for entry in entry_points(group=ENTRY_POINT_GROUP)}
