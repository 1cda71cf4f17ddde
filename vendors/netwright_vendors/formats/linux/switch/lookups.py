"""The kernel's routes and policy rules, each read with as few commands as `ip` allows."""

from __future__ import annotations

import json
from typing import Any

from netwright_vendors.onbox.system import Failure, attempt

FAMILIES = ("-4", "-6")
Route = dict[str, Any]  # as `ip -json route` prints it


def routes(*selectors: str) -> list[Route]:
    """Of both families and all tables. A device that does not exist has none."""
    done = attempt(["ip", "-json", "route", "show", "table", "all", *selectors])
    try:
        return [] if "Cannot find device" in done.stderr else list(json.loads(done.stdout))
    except ValueError:
        raise Failure("bad-reply", "ip gave an empty or cut-off list of routes") from None


def family(route: Route) -> str:
    """Only an IPv6 route has a router preference."""
    return "-6" if "pref" in route else "-4"


def rules() -> dict[str, str]:
    """By family, as `ip rule` prints them."""
    return {each: attempt(["ip", each, "rule", "show"]).stdout for each in FAMILIES}
