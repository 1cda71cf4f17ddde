"""Asking a switch's platform what a change of GSC would do to its traffic."""

from collections.abc import Callable, Collection, Hashable

from msgspec.structs import replace

from netwright_compiler.drain import drain_ports, drain_switch
from netwright_compiler.gsc import Gsc, Term
from netwright_controller.planning.variants import POLICY_FIELDS, all_fields_but, interface_of
from netwright_vendors.api import registry
from netwright_vendors.api.accepted import already_accepted
from netwright_vendors.api.platform import Impact

_routing = all_fields_but(
    Gsc,
    "name role platform hardware state serial loopbacks virtual_ips ports vlans services discards roce dsf "
    "management snippets unmanaged release format",
)
_REMEMBERED = 4096
_by_policy_edit: dict[Hashable, Impact] = {}


def platform_impact(old: Gsc, new: Gsc) -> Impact:
    if old == new:
        return Impact.NONE
    if other_hardware(old, new):
        return Impact.RELOAD
    edit = _policy_edit(old, new)
    impact = _by_policy_edit.get(edit)
    if impact is None:
        platform = registry.platform(new.platform)
        with already_accepted():
            impact = platform.diff(platform.render(old), platform.render(new), new.unmanaged).impact
        if edit is not None and len(_by_policy_edit) < _REMEMBERED:
            _by_policy_edit[edit] = impact
    return impact


def other_hardware(old: Gsc, new: Gsc) -> bool:
    return old.platform != new.platform or old.hardware.model != new.hardware.model or other_serial(old, new)


def other_serial(old: Gsc, new: Gsc) -> bool:
    """Stating a serial number for the first time, or no longer, does not make it another switch."""
    return bool(old.serial and new.serial) and old.serial != new.serial


def was_upgraded(old: Gsc, new: Gsc) -> bool:
    """Whether the change states another release for a switch that takes configs only for the one it runs."""
    if old.release == new.release or other_hardware(old, new):
        return False
    return registry.profile(new.platform).release_fault is not None


def _policy_edit(old: Gsc, new: Gsc) -> Hashable | None:
    """What an edit of policies and peer groups alone consists of, and None for any other.

    It changes the same lines on thousands of switches, so the platform need only be asked about one.
    """
    if not (old.bgp and new.bgp):
        return None
    fields = {field: getattr(new, field) for field in POLICY_FIELDS}
    if replace(old, bgp=replace(old.bgp, groups=new.bgp.groups), **fields) != new:
        return None
    before, after = ({item for field in POLICY_FIELDS for item in getattr(gsc, field)} for gsc in (old, new))
    context = (new.platform, new.release, new.role, new.snippets, new.unmanaged, new.bgp.families)
    return *context, old.bgp.groups, new.bgp.groups, frozenset(before - after), frozenset(after - before)


class Restarts:
    """What an edit of routing disturbs beyond the ports that it names."""

    def __init__(self, impact: Callable[[Gsc, Gsc], Impact]) -> None:
        self._impact = impact
        self._on_any_edit: dict[tuple[str, bool], bool] = {}
        self._on_draining: dict[str, bool] = {}

    def of_routing(self, old: Gsc, new: Gsc) -> bool:
        """Whether the edit restarts a routing daemon that reads its config only when it starts."""
        if not (old.bgp or old.openr) or old.platform != new.platform or _routing(old) == _routing(new):
            return False
        key = old.platform, bool(old.policies)
        if key not in self._on_any_edit:
            self._on_any_edit[key] = self._impact(old, _harmlessly_edited(old)) > Impact.HITLESS
        return self._on_any_edit[key] and self._impact(old, new) > Impact.HITLESS

    def of_sessions(self, gsc: Gsc, ports: Collection[str]) -> bool:
        """Whether draining these ports resets the sessions on them."""
        names = {interface_of(port) for port in gsc.ports if port.name in ports} if ports else ()
        if not (names and gsc.bgp and any(neighbor.port in names for neighbor in gsc.bgp.neighbors)):
            return False
        if gsc.platform not in self._on_draining:
            impact = self._impact(gsc, drain_ports(gsc, ports, "drained"))
            if impact == Impact.NONE:
                return False
            self._on_draining[gsc.platform] = impact > Impact.HITLESS
        return self._on_draining[gsc.platform]


def _harmlessly_edited(gsc: Gsc) -> Gsc:
    """With a change to routing that gives no session a reason to go down."""
    if not gsc.policies:
        return drain_switch(replace(gsc, state="live"), "warm")
    first = Term("probe", "permit", med=1)
    return replace(gsc, policies=tuple(replace(each, terms=(first, *each.terms)) for each in gsc.policies))
