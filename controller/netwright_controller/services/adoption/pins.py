"""Derives, from running configs and LLDP, the pins that make an intent describe switches as they are."""

import ipaddress
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from netwright_compiler.gsc import MANAGEMENT_PORT, Gsc, Port, family_of, managed_switch
from netwright_compiler.model import Model
from netwright_compiler.physical.ports import place_name
from netwright_controller.inventory.events import is_serial
from netwright_twin.inputs.selectors import End
from netwright_vendors.api import registry
from netwright_vendors.api.device import LldpNeighbor
from netwright_vendors.api.survey import Survey

Row = dict[str, str]


@dataclass(frozen=True)
class Discovered:
    serial: str
    survey: Survey | None  # None on a platform that cannot be surveyed
    lldp: Mapping[str, LldpNeighbor]


@dataclass
class Pins:
    switches: list[Row] = field(default_factory=list)
    cables: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # where the network and the intent disagree


def derive(model: Model, gscs: Mapping[str, Gsc], seen: Mapping[str, Discovered]) -> Pins:
    pins = Pins()
    serials = Counter(each.serial for each in seen.values())
    for name, each in seen.items():
        # Firmware that was never given a serial reports some filler, the same on every box.
        serial = each.serial if is_serial(each.serial) and serials[each.serial] == 1 else ""
        pins.switches.append({"switch": name, "serial": serial, **_numbers(gscs[name], each.survey)})
    cabling = _Cabling(gscs, seen, pins)
    cabling.to_management_ports()
    cabling.between_switches(model)
    cabling.to_hosts_and_peers(model)
    return pins


def differences(name: str, running: Survey, rendered: Survey) -> Iterator[str]:
    """What a rollout would still change, of all that a survey covers."""
    if running.asn and running.asn != rendered.asn:
        yield f"{name}: its AS number is {running.asn}, and the intent gives it {rendered.asn or 'none'}"
    places = {
        "the loopback": (running.loopbacks, rendered.loopbacks),
        "the management port": (running.management, rendered.management),
        "a VLAN": (running.gateways, rendered.gateways),
        **{port: (held, rendered.ports.get(port, ())) for port, held in running.ports.items()},
    }
    for place, (held, kept) in places.items():
        if lost := [address for address in held if address not in kept]:
            yield f"{name}: {place} has {' and '.join(lost)}, which the intent does not keep"


def _numbers(gsc: Gsc, survey: Survey | None) -> Row:
    if survey is None:
        return {}
    others = {*gsc.virtual_ips, *(address for vrf in gsc.vrfs for address in vrf.loopbacks)}
    others.update(address for vlan in gsc.vlans if vlan.vrf for address in vlan.gateways)
    own = [each for each in survey.loopbacks if each not in others and each.endswith(("/32", "/128"))]
    gateways = (each for each in survey.gateways if each not in others)
    served = list(dict.fromkeys(str(ipaddress.ip_interface(each).network) for each in gateways))
    return {
        "asn": str(survey.asn) if survey.asn and gsc.bgp else "",
        "loopbacks": " ".join(each.partition("/")[0] for each in _like(gsc.loopbacks, own)),
        "services": " ".join(_like(gsc.services, served) or _unambiguous(gsc.services, survey.discards)),
        "management": " ".join(survey.management),
    }


def _like(planned: Sequence[str], found: Sequence[str]) -> list[str]:
    """The first of `found` in each family, as many as `planned` has."""
    wanted = Counter(map(family_of, planned))
    return [each for family in (4, 6) for each in _of(family, found)[: wanted[family]]]


def _unambiguous(planned: Sequence[str], discards: Sequence[str]) -> list[str]:
    """A discard route may exist to drop traffic, so it counts as a service only if the counts match."""
    routes = [each for each in discards if not each.endswith("/0")]
    return [each for f in (4, 6) if len(_of(f, routes)) == len(_of(f, planned)) for each in _of(f, routes)]


def _of(family: int, prefixes: Iterable[str]) -> list[str]:
    return [each for each in prefixes if family_of(each) == family]


class _Cabling:
    def __init__(self, gscs: Mapping[str, Gsc], seen: Mapping[str, Discovered], pins: Pins) -> None:
        self._gscs = gscs
        self._seen = seen
        self._pins = pins
        self._ports = {name: {port.name: port for port in gsc.ports} for name, gsc in gscs.items()}
        self._lldp: dict[End, End] = {
            (name, port): (neighbor.hostname.lower().partition(".")[0], neighbor.port)
            for name, each in seen.items()
            for port, neighbor in each.lldp.items()
        }
        self._names: dict[tuple[object, ...], dict[str, tuple[int, int]]] = {}

    def to_management_ports(self) -> None:
        """Runs first, and takes these cables out of what LLDP shows, so that none is taken for a link."""
        managed = {
            (name, managed_switch(port)): port for name in self._seen for port in self._gscs[name].ports
        }
        for (switch, native), (peer, peer_port) in dict(self._lldp).items():
            port = managed.get((switch, peer))
            if port and peer in self._gscs and not self._is_front_port(peer, peer_port):
                self._lldp.pop((switch, native), None)
                self._lldp.pop((peer, peer_port), None)
                if generic := self._generic(switch, port, native):
                    near = _end("a", switch, place_name(generic), ())
                    self._pins.cables.append(near | _end("b", peer, MANAGEMENT_PORT, ()))

    def between_switches(self, model: Model) -> None:
        planned = defaultdict(list)
        for link in model.links:
            ends = (link.a, link.a_port), (link.b, link.b_port)
            built = all(port in self._ports.get(switch, ()) for switch, port in ends)
            if built and (link.a in self._seen or link.b in self._seen):
                planned[link.a, link.b].append(link)
        found = self._cables()
        for (a, b), links in planned.items():
            near, far = self._ports[a][links[0].a_port], self._ports[b][links[0].b_port]
            cables = found.pop((a, b), set()) | {(y, x) for x, y in found.pop((b, a), ())}
            usable = sorted(
                (a_port, b_port, x, y)
                for x, y in cables
                if (a_port := self._generic(a, near, x)) and (b_port := self._generic(b, far, y))
            )
            if len(usable) != len(links):
                self._pins.notes.append(
                    f"{a}: cables to {b}: {len(links)} in the intent, {len(usable)} found"
                )
            for link, (a_port, b_port, x, y) in zip(
                sorted(links, key=lambda k: k.ordinal), usable, strict=False
            ):
                here, there = self._addresses(a, x, near), self._addresses(b, y, far)
                one = _end("a", a, place_name(a_port), here or _opposite(there))
                other = _end("b", b, place_name(b_port), there or _opposite(here))
                self._pins.cables.append({**one, **other, "ordinal": str(link.ordinal)})
        unplanned = {frozenset(((a, x), (b, y))) for (a, b), cables in found.items() for x, y in cables}
        for (a, x), (b, y) in sorted(sorted(cable) for cable in unplanned if len(cable) == 2):
            self._pins.notes.append(f"{a}: {x} leads to {b} {y}, and the intent has no such cable")

    def to_hosts_and_peers(self, model: Model) -> None:
        """A host or an external router is found by the name that it gives in LLDP."""
        planned = defaultdict(list)
        for attachment in (each for each in model.attachments if each.kind != "management"):
            planned[attachment.switch, attachment.peer].append(attachment)
        heard = Counter((switch, peer) for (switch, _), (peer, _) in self._lldp.items())
        for (switch, native), (peer, peer_port) in self._lldp.items():
            options = planned.get((switch, peer), [])
            alone = len(options) == heard[switch, peer] == 1
            match = next((each for each in options if alone or each.peer_port == peer_port), None)
            port = self._ports[switch].get(match.port) if match else None
            if port and (generic := self._generic(switch, port, native)):
                own = self._addresses(switch, native, port) if port.kind == "external" else []
                far = _end("b", peer, "" if alone else peer_port, _opposite(own))
                self._pins.cables.append(_end("a", switch, place_name(generic), own) | far)
            elif peer not in self._gscs and self._is_front_port(switch, native):
                self._pins.notes.append(
                    f"{switch}: {native} leads to {peer!a}, and the intent has no such cable"
                )

    def _cables(self) -> dict[tuple[str, str], set[tuple[str, str]]]:
        """What LLDP shows and, where it shows nothing, the ports that share a subnet."""
        joined = {near: far for near, far in self._lldp.items() if far[0] in self._gscs}
        taken = {*self._lldp, *joined.values()}
        subnets = defaultdict(list)
        for name, each in self._seen.items():
            for port, addresses in each.survey.ports.items() if each.survey else ():
                for address in addresses:
                    subnets[ipaddress.ip_interface(address).network].append((name, port))
        joined |= {ends[0]: ends[1] for ends in subnets.values() if len(ends) == 2 and taken.isdisjoint(ends)}
        cables = defaultdict(set)
        for (a, x), (b, y) in joined.items():
            cables[a, b].add((x, y))
        return cables

    def _is_front_port(self, switch: str, native: str) -> bool:
        return any(self._generic(switch, port, native) for port in self._gscs[switch].ports)

    def _generic(self, switch: str, like: Port, native: str) -> tuple[int, int] | None:
        """Cage and lane. One native name can mean a whole cage or its first lane, so `like` says which."""
        gsc = self._gscs[switch]
        key = gsc.platform, gsc.hardware, like.split, like.speed
        if key not in self._names:
            name = registry.platform(gsc.platform).port_name
            self._names[key] = {
                name(gsc.hardware, Port("", cage, like.speed, lane, like.split)): (cage, lane)
                for group in gsc.hardware.all_groups()
                if like.split <= group.lanes
                for cage in group.cages
                for lane in (range(1, like.split + 1) if like.lane else [0])
            }
        return self._names[key].get(native)

    def _addresses(self, switch: str, native: str, like: Port) -> list[str]:
        survey = self._seen[switch].survey if switch in self._seen else None
        return _like(like.addresses, survey.ports.get(native, ())) if survey else []


def _end(side: str, switch: str, port: str, addresses: Iterable[str]) -> Row:
    return {f"{side}_switch": switch, f"{side}_port": port, f"{side}_addresses": " ".join(addresses)}


def _opposite(addresses: Iterable[str]) -> list[str]:
    """The far end's addresses, on subnets that have room for only two."""
    found = []
    for own in map(ipaddress.ip_interface, addresses):
        spare = own.network.max_prefixlen - own.network.prefixlen
        if spare in (1, 2):
            found.append(f"{type(own.ip)(int(own.ip) ^ (2**spare - 1))}/{own.network.prefixlen}")
    return found
