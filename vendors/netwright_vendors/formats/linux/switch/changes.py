"""The `ip` and `bridge` commands that turn one `interfaces` file into another, touching only what differs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from netwright_vendors.formats.linux.switch import devices, gateways, lacp, syntax
from netwright_vendors.formats.linux.switch.syntax import SHUT
from netwright_vendors.onbox.outlines import Tree, values

# A device comes after its parent, and a bridge after the ports that it takes its MTU from.
_ORDER = ("vrf", "bond", "", "vxlan", "bridge", "vlan")


def alias(stanza: Tree) -> str:
    return _value(stanza, "alias")


def fits_a_batch(text: str) -> bool:
    """`ip -batch` has no escapes, and takes `#` for a comment even inside quotes."""
    return not set(text) & set('#"\\')


def _value(stanza: Tree, keyword: str, default: str = "") -> str:
    return next(iter(values(stanza, keyword)), default)


def _only(first: Tree, second: Tree, keyword: str) -> list[str]:
    return [value for value in values(first, keyword) if f"{keyword} {value}" not in second]


def _homes(stanzas: Tree) -> dict[str, str]:
    """The VRF, bridge or bond of each device that is in one."""
    in_vrfs = {name: vrf for name, stanza in stanzas.items() for vrf in values(stanza, "vrf")}
    return in_vrfs | syntax.masters(stanzas)


def _identity(name: str, stanza: Tree) -> tuple[str, str]:
    """What can be changed only by making the device anew."""
    own_address = _value(stanza, "hwaddress") if devices.kind(name, stanza) == "vlan" else ""
    return devices.creation(name, stanza), own_address


class Change:
    """`before` and `after` are stanzas by name, and every port of `after` is in `before`.

    The commands of the members are run in the order in which those are defined.
    """

    def __init__(self, before: Tree, after: Tree) -> None:
        self.before, self.after = before, after
        old_homes, self._homes = _homes(before), _homes(after)
        gone = {
            name
            for name in before
            if not devices.is_fixed(name)
            and (name not in after or _identity(name, before[name]) != _identity(name, after[name]))
        }
        self._gone = gone | {name for name in before if _value(before[name], "vlan-raw-device") in gone}
        self._moved = {
            name
            for name in before.keys() - self._gone
            if old_homes.get(name) != self._homes.get(name) or old_homes.get(name) in self._gone
        }
        self._had_home = self._moved & old_homes.keys()
        # What each device still has after the departures. One that moves keeps nothing.
        self.kept: Tree = {
            name: {SHUT: {}} if name in self._moved else stanza
            for name, stanza in before.items()
            if name not in self._gone
        }
        names = [name for name in after if name in self._moved or self.kept.get(name) != after[name]]
        names.sort(key=lambda name: _ORDER.index(devices.kind(name, after[name])))
        self.changed: Tree = {name: after[name] for name in names}
        self._placed = [name for name in names if name in self._moved or name not in self.kept]
        # `lacp.finish` shuts and opens these, once routing has changed. Only those that return come earlier.
        self._multihomed = lacp.multihomed(after)
        self.returning = [
            name
            for name in names
            if name in self._multihomed
            and name not in self._moved
            and SHUT in before[name]
            and SHUT not in after[name]
        ]

    def departures(self) -> Iterator[str]:
        """A device is shut before it leaves its VRF, bridge or bond, since it is then in the default VRF."""
        for name, stanza in self.changed.items():
            if name not in self.kept:
                continue
            was, staying = self.before[name], {} if name in self._moved else stanza
            yield from (
                f"route delete default via {each} dev {name}" for each in _only(was, stanza, "gateway")
            )
            yield from (f"address delete {each} dev {name}" for each in _only(was, staying, "address"))
            if name in self._moved or (SHUT in stanza and name not in self._multihomed):
                yield f"link set dev {name} down"
            if name in self._had_home:
                yield f"link set dev {name} nomaster"
        for kind in reversed(_ORDER[1:]):  # tagged interfaces first, which would go with their parents
            yield from (f"link delete dev {name}" for name in self._of_kind(kind, self._gone, self.before))

    def new_vrfs(self) -> list[str]:
        return self._of_kind("vrf", self.after.keys() - self.kept.keys(), self.after)

    def vrf_changes(self) -> Iterator[str]:
        yield from (f"link delete dev {name}" for name in self._of_kind("vrf", self._gone, self.before))
        yield from (devices.creation(name, self.after[name]) for name in self.new_vrfs())

    @staticmethod
    def _of_kind(kind: str, names: Iterable[str], stanzas: Tree) -> list[str]:
        return sorted(name for name in names if devices.kind(name, stanzas[name]) == kind)

    def vlan_departures(self) -> Iterator[str]:
        for name, stanza in self.changed.items():
            leaving = devices.vlans(self.kept.get(name, {})).keys() - devices.vlans(stanza).keys()
            yield from (f"vlan delete vid {vlan} {_bridge_port(name)}" for vlan in sorted(leaving))

    def placements(self) -> Iterator[str]:
        """Makes the other new devices and puts each in its place. Nothing comes up yet."""
        for name, stanza in self.changed.items():
            kind = devices.kind(name, stanza)
            if name not in self.kept and kind != "vrf":
                yield devices.creation(name, stanza)
                # A bridge whose MTU was set by hand no longer follows its ports'.
                if kind in ("bridge", "bond"):
                    yield f"link set dev {name} mtu {_value(stanza, 'mtu', '1500')}"
                if kind == "vxlan":
                    yield f"link set dev {name} addrgenmode none"
            was = self.before[name] if name in self.kept else {}
            if devices.group(name, was) != devices.group(name, stanza):
                yield f"link set dev {name} group {devices.group(name, stanza)}"
            yield from (f"link set dev {name} address {each}" for each in _only(stanza, was, "hwaddress"))
            if values(was, "bridge-ageing") != values(stanza, "bridge-ageing"):
                seconds = int(_value(stanza, "bridge-ageing", str(devices.AGEING)))
                yield f"link set dev {name} type bridge ageing_time {100 * seconds}"
        for name in self._placed:
            if home := self._homes.get(name):
                yield f"link set dev {name} master {home}"
                if devices.kind(home, self.after.get(home, {})) == "bond":  # which opens the port
                    yield f"link set dev {name} down"
        for name, stanza in self.changed.items():
            for line, (flag, on) in devices.PORT_FLAGS.items():
                if (line in stanza) != (line in self.kept.get(name, {})):
                    state = "on" if (line in stanza) == on else "off"
                    yield f"link set dev {name} type bridge_slave {flag} {state}"

    def vlan_arrivals(self) -> Iterator[str]:
        for name, stanza in self.changed.items():
            had = devices.vlans(self.kept.get(name, {}))
            for vlan, flags in devices.vlans(stanza).items():
                if had.get(vlan) != flags:
                    yield f"vlan add vid {vlan} {_bridge_port(name)} {flags}"

    def placed_with_addresses(self) -> dict[str, str]:
        """The VRF of each device that is new in it and has addresses."""
        return {
            name: name if devices.kind(name, stanza) == "vrf" else _value(stanza, "vrf")
            for name, stanza in ((name, self.after[name]) for name in self._placed)
            if values(stanza, "address")
        }

    def arrivals(self, names: Iterable[str]) -> Iterator[str]:
        for name in filter(self.changed.__contains__, names):
            was, stanza = self.kept.get(name, {}), self.after[name]
            yield f"link set dev {name} {' '.join(self._settings(name, stanza))}"
            for each in _only(stanza, was, "address"):
                yield f"address replace {each} dev {name}" + (" nodad" if ":" in each else "")
            for each in _only(stanza, was, "gateway"):
                yield f"route replace default via {each} dev {name} metric {gateways.METRIC}"

    def _settings(self, name: str, stanza: Tree) -> Iterator[str]:
        if name in ("lo", "eth0"):
            yield "up"
            return
        if devices.kind(name, stanza) != "vrf":
            yield f"mtu {_value(stanza, 'mtu', '1500')}"
        yield f'alias "{alias(stanza) if fits_a_batch(alias(stanza)) else ""}"'
        if name in self._multihomed and name not in self.returning:
            return
        if devices.kind(name, stanza) == "vxlan" and SHUT not in stanza:  # see `links.open_tunnels`
            return
        parent = _value(stanza, "vlan-raw-device")
        yield "down" if SHUT in stanza or SHUT in self.after.get(parent, {}) else "up"


def _bridge_port(name: str) -> str:
    return f"dev {name} self" if name == devices.BRIDGE else f"dev {name}"
