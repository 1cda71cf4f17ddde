"""What Linux calls the interfaces and VRFs of a GSC."""

import re
from collections.abc import Mapping

from netwright_compiler.gsc import Gsc
from netwright_vendors.api.platform import Unrenderable

_LONGEST = 15
# Devices that the switch has or that the kernel makes, and words that `ip` or FRR take in place of a VRF.
_TAKEN = re.compile(
    r"lo|bridge|default|all|mgmt|route-map|pim6?reg\d*|swp\d+(s\d+)?"
    r"|(eth|bond|vlan|vni|dummy|docker|erspan|gre|gretap|ip6gre|ip6tnl|sit|tunl|usb)\d+"
)


def interface_names(gsc: Gsc, port_names: Mapping[str, str]) -> dict[str, str]:
    """Those of the ports, LAGs and subinterfaces, by their names in the GSC."""
    names = {**port_names, **{lag.name: f"bond{lag.id}" for lag in gsc.lags}}
    return names | {each.name: f"{names[each.parent]}.{each.tag}" for each in gsc.subinterfaces}


def require_vrf_names(gsc: Gsc) -> None:
    """A VRF is a network device, and has the name of its tenant."""
    for name in (vrf.name for vrf in gsc.vrfs):
        if len(name) > _LONGEST:
            fault = f"is longer than the {_LONGEST} characters that Linux allows a VRF"
        elif _TAKEN.fullmatch(name) or not re.fullmatch(r"[a-z][a-z0-9-]*", name):
            fault = "cannot be that of a VRF, because Linux or FRR has another use for it"
        else:
            continue
        message = f"the tenant's name {name!r} {fault}"
        raise Unrenderable(message, feature="tenants", item=name, help="rename the tenant")
