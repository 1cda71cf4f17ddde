"""Refuses the watchdog settings that a platform cannot have."""

from netwright_compiler.gsc import Watchdog
from netwright_vendors.api.platform import Unrenderable


def require_times(platform: str, watchdog: Watchdog, detection: range, recovery: range) -> None:
    """The ranges are in milliseconds."""
    for key, allowed in (("detection_ms", detection), ("recovery_ms", recovery)):
        if (value := getattr(watchdog, key)) and value not in allowed:
            steps = f" in steps of {allowed.step}" if allowed.step > 1 else ""
            message = f"{platform} takes a watchdog's `{key}` from {allowed[0]} to {allowed[-1]}{steps}"
            help = f"write {min(allowed, key=lambda each: abs(each - value))}"
            raise Unrenderable(f"{message}, not {value}", feature=f"pfc-watchdog.{key}", help=help)


def require_drop(platform: str, watchdog: Watchdog) -> None:
    if watchdog.action != "drop":
        message = f"{platform} cannot forward the packets of a queue that the watchdog has found stuck"
        raise Unrenderable(message, feature="pfc-watchdog.action", help="write `action: drop`")
