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


def fault(written_for: str, running: str) -> str:
    """Why a switch that runs one release is not sent a config for the other, or nothing."""
    if not OLDEST <= minor(running) <= NEWEST:
        return f"it runs Cumulus Linux {running}, and Netwright writes to {SUPPORTED}"
    if (wanted := minor(written_for) or USUAL) != minor(running):
        return f"it runs Cumulus Linux {running}, and the config is for 5.{wanted}"
    return ""
