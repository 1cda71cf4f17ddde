"""Asking a switch's platform what a change of GSC would do to its traffic."""

from netwright_compiler.gsc import Gsc
from netwright_vendors import registry
from netwright_vendors.platform import Impact


def platform_impact(old: Gsc, new: Gsc) -> Impact:
    if old == new:
        return Impact.NONE
    if (
        old.platform != new.platform
        or old.hardware.model != new.hardware.model
        or old.serial not in ("", new.serial)
    ):
        return Impact.RELOAD
    platform = registry.platform(new.platform)
    return platform.diff(platform.render(old), platform.render(new), new.unmanaged).impact
