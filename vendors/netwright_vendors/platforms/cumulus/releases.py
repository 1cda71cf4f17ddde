"""The releases of Cumulus Linux 5 that are rendered for. Only the number after `5.` changes the schema."""

import re

from netwright_vendors.api.platform import Unrenderable

OLDEST, NEWEST = 11, 18
USUAL = 15  # for a switch that states no release
SUPPORTED = f"5.{OLDEST} to 5.{NEWEST}"


def minor(release: str) -> int:
    """15 for `5.15` or `5.15.1`, and 0 for anything that is no release of Cumulus Linux 5."""
    found = re.fullmatch(r"5\.([0-9]{1,3})(\.[0-9]+)*", release)
    return int(found[1]) if found else 0


def stated(release: str) -> int:
    if not release:
        return USUAL
    if not OLDEST <= minor(release) <= NEWEST:
        message = f"cumulus renders for the releases {SUPPORTED}, not {release}"
        help = "state the release that `nv show system version` prints, such as 5.15"
        raise Unrenderable(message, feature="release", help=help)
    return minor(release)
