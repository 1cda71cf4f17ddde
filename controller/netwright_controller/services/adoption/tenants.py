"""Finds the VRFs, VNIs and bonds that a running switch has, and that its first rollout would delete."""

import re
from collections.abc import Callable, Collection, Iterator

from netwright_compiler.gsc import Gsc
from netwright_vendors.api.device import Device, DeviceError, TenantDevice
from netwright_vendors.api.platform import Config, Platform


def undeclared(device: Device, platform: Platform, running: Config, gsc: Gsc) -> Iterator[str]:
    """`adopt` cannot pin them, and the twin could not tell whose hosts they join."""
    if not isinstance(device, TenantDevice):
        return
    vnis = [*(vrf.vni.id for vrf in gsc.vrfs), *(vlan.vni.id for vlan in gsc.vlans if vlan.vni)]
    kinds: list[tuple[str, Callable[[], Collection[object]], Collection[object]]] = [
        ("VRF", device.vrf_routes, [vrf.name for vrf in gsc.vrfs]),
        ("VNI", device.tunnels, vnis),
        ("LAG", device.bonds, [lag.id for lag in gsc.lags]),
    ]
    extra = [(kind, str(each)) for kind, read, known in kinds for each in _listed(read) if each not in known]
    if extra and gsc.unmanaged:
        # What `unmanaged` keeps is not in the diff.
        diff = platform.diff(running, platform.render(gsc), gsc.unmanaged).text
        removed = "\n".join(line for line in diff.splitlines() if line.lstrip().startswith("-"))
        extra = [each for each in extra if re.search(rf"(?<![\d./]){re.escape(each[1])}(?![\w./])", removed)]
    yield from (f"{kind} {name}" for kind, name in extra)


def _listed(read: Callable[[], Collection[object]]) -> Collection[object]:
    try:
        return read()
    except DeviceError as error:
        if error.failure != "unsupported":
            raise
    return ()
