"""Cables each switch's management port to the nearest out-of-band switch that has a port left."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from netwright_compiler.allocation.ledger import Ledger, entries
from netwright_compiler.base.diagnostics import Problems
from netwright_compiler.intent.decoding import overlaid
from netwright_compiler.intent.intent import Intent
from netwright_compiler.intent.places import OutOfBand
from netwright_compiler.intent.sections import Document, Linking, LinkOverride
from netwright_compiler.model import MANAGEMENT_PORT, Position
from netwright_compiler.physical import cages
from netwright_compiler.physical.runs import centimetres
from netwright_compiler.topology.parts import Device, End, Pins, Topology
from netwright_compiler.topology.selectors import Selectors
from netwright_compiler.topology.wiring import cable_state, is_management_entry

_TABLE = "out-of-band"
_PLAIN = Linking(speed=1, lossless=False, protocol="bgp", unnumbered=False)


def cable_management_ports(
    topology: Topology, intent: Intent, selectors: Selectors, ledger: Ledger, problems: Problems
) -> None:
    _Cabling(topology, intent, selectors, ledger, problems).lay()


class _Choices:
    """The switches that one `out_of_band` selects, by where they are."""

    def __init__(self, switches: Sequence[Device], topology: Topology) -> None:
        self.by_path = {each.path: each for each in switches}
        self._topology = topology
        self._within: dict[object, list[Device]] = defaultdict(list)
        for switch in switches:
            for place in _places(switch):
                self._within[place].append(switch)

    def nearest(self, device: Device) -> Iterator[Device]:
        for place in _places(device):
            yield from self.within(place, device)

    def within(self, place: object, device: Device) -> list[Device]:
        found, here = self._within.get(place, []), device.position
        return sorted(found, key=lambda each: self._distance(here, each)) if here else found

    def _distance(self, here: Position, other: Device) -> float:
        assert other.position
        return centimetres(here, other.position, self._topology)


def _places(device: Device) -> list[object]:
    """From the narrowest: its rack, its row and its building or, without racks, the blocks around it."""
    if at := device.position:
        return [(at.building, at.row, at.rack), (at.building, at.row), (at.building,)]
    return [(device.building, block) for block in reversed(device.block.lineage())]


def _spare_ports(switch: Device, spec: Linking, document: Document) -> int | None:
    """How many management ports it can take beside its other cables. None if it has no such port at all."""
    panel = document, switch.settings.hardware, switch.settings.port_map
    if not (free := dict(cages.choose(*panel, "hosts", spec.speed or 1, spec.medium).splits)):
        return None
    used = Counter((end.faces, end.spec.speed, end.spec.medium) for end in switch.ends)
    for (faces, stated, medium), count in used.items():
        speed = stated or max(cages.usual_speeds(*panel, faces, 0))
        options = cages.choose(*panel, faces, speed, medium).splits
        left = count
        for cage in sorted(options, key=free.__contains__):
            if left > 0 and free.get(cage) != 0:
                if cage in free:  # The other lanes of a cage have the speed of the first.
                    free[cage] = max(0, options[cage] - left) if speed == spec.speed else 0
                left -= options[cage]
    return sum(free.values())


class _Cabling:
    def __init__(
        self, topology: Topology, intent: Intent, selectors: Selectors, ledger: Ledger, problems: Problems
    ) -> None:
        self._topology = topology
        self._intent = intent
        self._selectors = selectors
        self._ledger = ledger
        self._problems = problems
        self._choices = cache(self._select)
        self._spec = cache(lambda section: overlaid(_PLAIN, section))
        self._room: dict[Device, int] = {}

    def lay(self) -> None:
        """Pins come first, then the cables that are there, then each rack's own switches, then the rest."""
        wanted = {
            device: section
            for device in self._topology.devices
            if (section := device.settings.out_of_band) and section.to != "none"
            if device.path not in self._choices(section).by_path
        }
        links = self._entries(wanted)
        self._problems.check()
        ends: dict[Device, End] = {}
        waiting = [each for each in wanted if not any(entry.remove for entry, _ in links.get(each, ()))]
        for options in (self._pinned, self._kept, self._in_its_rack, self._nearest):
            for device in (each for each in waiting if each not in ends):
                spec = self._spec(wanted[device])
                for entry, _ in links.get(device, ()):
                    spec = overlaid(spec, entry)
                allowed = [set(switches) for _, switches in links.get(device, ())]
                for switch in options(device, self._choices(wanted[device]), allowed):
                    usable = (switch.present or not device.present) and all(
                        switch in each for each in allowed
                    )
                    is_settled = options in (self._pinned, self._kept)
                    if usable and (self._has_room(switch, spec) or is_settled):
                        ends[device] = self._cable(switch, device, spec, links.get(device, ()))
                        break
        for device in waiting:
            if end := ends.get(device):
                self._topology.attachments.append(end)
                end.device.ends.append(end)
            else:
                self._refuse(device, wanted[device])

    def _select(self, section: OutOfBand) -> _Choices:
        section.check_name("medium", "medium", self._intent.document.media, self._problems)
        switches = self._selectors.devices(section.to, section.where("to"))
        for switch in (each for each in switches if not each.settings.vlan):
            message = f"the out-of-band switch {switch.path} has no VLAN for management ports"
            self._problems.add("missing-key", message, section.where("to"), "give its role `vlan: 10`")
        return _Choices(switches, self._topology)

    def _entries(
        self, wanted: dict[Device, OutOfBand]
    ) -> dict[Device, list[tuple[LinkOverride, list[Device]]]]:
        """By managed switch, its entries of `links`, each with the out-of-band switches that it names."""
        found: dict[Device, list[tuple[LinkOverride, list[Device]]]] = defaultdict(list)
        for entry in self._intent.links:
            if not is_management_entry(entry, self._topology, self._selectors):
                continue
            near, far = (self._selectors.devices(entry.between[n], entry.where("between", n)) for n in (0, 1))
            managed = [
                device
                for device in far
                if device in wanted
                and any(each.path in self._choices(wanted[device]).by_path for each in near)
            ]
            if not managed:
                message = f"`{entry.between[0]}` and `{entry.between[1]}` select no management cable"
                help = "name the out-of-band switch first, and then a switch whose `out_of_band` selects it"
                self._problems.add("unknown-link", message, entry.at, help)
            elif entry.a_addresses or entry.b_addresses or entry.ports or entry.b_port or entry.ordinal:
                help = "pin the port with `a_port`, and the address with the switch's `management.addresses`"
                self._problems.add("bad-pin", "a management cable has no such pin", entry.at, help)
            elif entry.acl_in or entry.acl_out:
                help = "bind it to the VLAN of the out-of-band switch, with `vlan_acl_in` or `vlan_acl_out`"
                self._problems.add("bad-value", "a management cable takes no ACL", entry.at, help)
            for device in managed:
                found[device].append((entry, near))
        return found

    def _pinned(self, device: Device, choices: _Choices, allowed: list[set[Device]]) -> Iterable[Device]:
        return next((each for each in allowed if len(each) == 1), ())

    def _kept(self, device: Device, choices: _Choices, allowed: list[set[Device]]) -> Iterable[Device]:
        keys = (key for holders in self._ledger.sources() for key in entries(holders, device.path, _TABLE))
        return filter(None, (choices.by_path.get(key.removesuffix("#")) for key in keys))

    def _in_its_rack(self, device: Device, choices: _Choices, allowed: list[set[Device]]) -> Iterable[Device]:
        return choices.within(_places(device)[0], device)

    def _nearest(self, device: Device, choices: _Choices, allowed: list[set[Device]]) -> Iterable[Device]:
        return choices.nearest(device)

    def _has_room(self, switch: Device, spec: Linking) -> bool:
        """One that lacks the speed counts as having room, so that its ports are what is reported."""
        if switch not in self._room:
            spare = _spare_ports(switch, spec, self._intent.document)
            self._room[switch] = len(self._topology.devices) if spare is None else spare
        return self._room[switch] > 0

    def _cable(
        self, switch: Device, device: Device, spec: Linking, links: Iterable[tuple[LinkOverride, object]]
    ) -> End:
        end = End(switch, f"{device.path}#{MANAGEMENT_PORT}", "hosts", spec, managed=device)
        end.peer, end.peer_port = device.name, MANAGEMENT_PORT
        end.state = cable_state(spec.state, [switch, device])
        for entry, _ in links:
            if entry.a_port and end.pins and end.pins.port != entry.a_port:
                message = f"this cable is also pinned at {end.pins.at}"
                self._problems.add("bad-pin", message, entry.at, "keep one of the two")
            end.pins = Pins(entry.at, entry.a_port) if entry.a_port else end.pins
        switch.has_hosts = switch.has_underlay_hosts = True
        device.out_of_band = switch
        self._room[switch] -= 1
        self._ledger.table(device.path, _TABLE)[f"{switch.path}#"] = ""
        return end

    def _refuse(self, device: Device, section: OutOfBand) -> None:
        count = len({each for each in self._choices(section).nearest(device) if each.present})
        where = f" in {device.building}" if device.building else ""
        cause = f"no switch of `{section.to}`{where} " + ("has a port left" if count else "is in place")
        message = f"the management port of {device.path} cannot be cabled: {cause}"
        help = "add an out-of-band switch, choose larger hardware, or give this one `out_of_band: none`"
        self._problems.add("port-capacity", message, section.where("to"), help)
