"""Makes the links, the hosts' cables and the external ones, and lays the `links` entries over them."""

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property, partial

from netwright_compiler.base import limits
from netwright_compiler.base.diagnostics import Problems
from netwright_compiler.features.acls import Filtering
from netwright_compiler.gsc import ABSENT, State
from netwright_compiler.intent.decoding import Section, overlaid
from netwright_compiler.intent.intent import Intent
from netwright_compiler.intent.places import HostOverride
from netwright_compiler.intent.sections import Linking, LinkOverride
from netwright_compiler.intent.values import Interface
from netwright_compiler.model import MANAGEMENT_PORT
from netwright_compiler.topology.external import external_cables
from netwright_compiler.topology.parts import Device, End, Pins, Server, Topology
from netwright_compiler.topology.patterns import Pattern, Rack, patterns, racks_of
from netwright_compiler.topology.selectors import Selectors

_TOO_MANY = "lower the counts, or split the network in two"


class _HostLinking(Filtering, Linking):
    """The settings of a cable that may lead to a host."""


def wire(
    topology: Topology,
    intent: Intent,
    selectors: Selectors,
    name_hosts: Callable[[Topology], None],
    problems: Problems,
) -> None:
    """The hosts are named before the entries of `links` select them."""
    wiring = _Wiring(topology, intent, selectors, problems)
    wiring.connect()
    wiring.attach_hosts()
    wiring.attach_routers()
    problems.check()
    name_hosts(topology)
    wiring.override(each for each in intent.links if not is_management_entry(each, topology, selectors))
    wiring.assign_ends()


def is_management_entry(entry: LinkOverride, topology: Topology, selectors: Selectors) -> bool:
    """An external router may have a port of that name too."""
    parts = entry.between[1].split("|") if entry.peer_port == MANAGEMENT_PORT else ()
    return any(selectors.selects(part.strip(), topology.root) for part in parts)


class _Wiring:
    def __init__(self, topology: Topology, intent: Intent, selectors: Selectors, problems: Problems) -> None:
        self._topology = topology
        self._document = intent.document
        self._selectors = selectors
        self._problems = problems
        self._spec: Callable[[Linking, Section], Linking] = cache(overlaid)
        self._host_settings: Callable[[HostOverride, Section], HostOverride] = cache(overlaid)
        self._unplaced = HostOverride()
        routing = intent.document.routing
        self._plain = Linking(protocol=routing.protocol, unnumbered=routing.unnumbered)
        self._numbered = _HostLinking(protocol="bgp", unnumbered=False)
        self._removed: set[int] = set()

    def connect(self) -> None:
        planned: list[Pattern] = []
        total = 0
        for block in self._topology.blocks:
            for rule in block.type.connect:
                for pattern in patterns(rule, block, self._selectors, self._problems) if rule.when else ():
                    total += pattern.count() * rule.links
                    self._problems.limit(total, limits.LINKS, "links", rule.at, _TOO_MANY)
                    planned += [pattern] if rule.links else []
        joined: dict[tuple[int, int], tuple[Device, Device, Pattern]] = {}
        for pattern in planned:
            for a, b in pattern.pairs():
                if a.rank > b.rank:
                    a, b = b, a
                first = joined.setdefault((a.rank, b.rank), (a, b, pattern))[2]
                if a is b:
                    message = f"{a.path} is on both sides"
                    self._problems.add("bad-pattern", message, pattern.rule.at, "use `mesh`")
                elif first is not pattern:
                    message = f"{a.path} and {b.path} are also linked at {first.rule.at}"
                    help = "use one entry with `links: 2`"
                    self._problems.add("duplicate-link", message, pattern.rule.at, help)
        links = self._topology.links
        specs = {pattern.rule: self._spec(self._plain, pattern.rule) for pattern in planned}
        for ranks in sorted(joined):
            a, b, pattern = joined[ranks]
            spec = specs[pattern.rule]
            for ordinal in range(1, pattern.rule.links + 1):
                near = End(a, f"{b.path}#{ordinal}", b.role_name, spec, ordinal)
                near.far = far = End(b, f"{a.path}#{ordinal}", a.role_name, spec, ordinal, near)
                links.append((near, far))

    def attach_hosts(self) -> None:
        planned = []
        total = 0
        for block in self._topology.blocks:
            for rule in block.type.attach:
                for rack in racks_of(rule, block, self._selectors, self._problems) if rule.when else ():
                    total += len(rack.hosts) * rule.nics
                    self._problems.limit(total, limits.ATTACHMENTS, "host cables", rule.at, _TOO_MANY)
                    planned.append((rule, rack))
        seen: dict[tuple[str, str], Section] = {}
        for rule, rack in sorted(planned, key=lambda each: (each[0].nic, each[1].path)):
            if (first := seen.setdefault((rack.path, rule.nic), rule)) is not rule:
                message = f"the `{rule.nic}` NICs of {rack.path} are also attached at {first.at}"
                self._problems.add("duplicate-link", message, rule.at, "give these another `nic` name")
            spec = self._spec(self._numbered, rule)
            nics = [(f"{rule.nic}{n + 1}", rack.switches[n % len(rack.switches)]) for n in range(rule.nics)]
            gpus = {nic for nic, _ in nics[: rule.gpu * rule.nics // rule.planes]}  # each is counted once
            for index in rack.hosts.indices():
                server = self._server(rack, index)
                path, name = server.path, server.name
                ends = [
                    End(
                        device,
                        f"{path}#{nic}",
                        "hosts",
                        spec,
                        1,
                        None,
                        name,
                        nic,
                        gpu=nic in gpus,
                        attach=rule,
                    )
                    for nic, device in nics
                ]
                server.ends += ends
                self._topology.attachments += ends

    def _server(self, rack: Rack, index: int) -> Server:
        path, block, servers = f"{rack.path}{index}", rack.block, self._topology.servers
        if path not in servers:
            group = block.type.hosts[rack.group]
            # A host that stands with a switch goes where that switch goes.
            settings = self._host_settings(self._unplaced if rack.top else block.placing, group)
            name = path.replace("/", "-")
            servers[path] = Server(path, name, block, rack.group, index, settings, group.at, rack.top)
        return servers[path]

    def attach_routers(self) -> None:
        spec_of = partial(self._spec, self._numbered)
        cables = external_cables(self._document.external, spec_of, self._selectors, self._problems)
        self._topology.attachments += cables

    @cached_property
    def _neighbors(self) -> dict[Device, dict[Device | str, list[End]]]:
        """Each switch's ends, by the switch or the name of the host or router that they lead to."""
        found: dict[Device, dict[Device | str, list[End]]] = defaultdict(lambda: defaultdict(list))
        for near, far in self._topology.links:
            found[near.device][far.device].append(near)
            found[far.device][near.device].append(far)
        for end in self._topology.attachments:
            path = end.key.partition("#")[0].replace("/", "-")
            for name in {end.peer, path} if end.attach else [end.peer]:
                found[end.device][name].append(end)
        return found

    def _between(self, entry: LinkOverride) -> Iterator[End]:
        """The ends on the first side."""
        near = self._selectors.devices(entry.between[0], entry.where("between", 0))
        outside = entry.between[1].replace("/", "-")
        if attached := [end for device in near for end in self._neighbors[device].get(outside, ())]:
            yield from attached
            return
        far = set(self._selectors.devices(entry.between[1], entry.where("between", 1)))
        for device in near:
            neighbors = self._neighbors[device]
            for peer in far if len(far) == 1 else far & neighbors.keys():
                yield from neighbors.get(peer, ())

    def override(self, entries: Iterable[LinkOverride]) -> None:
        taken: set[int] = set()
        for entry in entries:
            ends = list(self._between(entry))
            ports = entry.ports or (entry.a_port, entry.b_port)
            pinning = any((*ports, entry.a_addresses, entry.b_addresses))
            if entry.peer_port:
                ends = [end for end in ends if end.peer_port == entry.peer_port]
            if entry.ordinal:
                ends = [end for end in ends if end.ordinal == entry.ordinal]
            elif (
                pinning and len({(end.device, end.far.device if end.far else end.peer) for end in ends}) == 1
            ):
                # Rows for parallel links that give no ordinal take them in turn.
                ends = [end for end in ends if id(end) not in taken][:1]
            if not ends or (pinning and len(ends) > 1):
                cause = (
                    f"{len(ends)} links, and a pin belongs to one" if ends else "no link that the design has"
                )
                message = f"`{entry.between[0]}` and `{entry.between[1]}` select {cause}"
                help = "name two switches that a `connect` entry links, and each of their links once"
                help += "" if ends else "; `links` adds none, so put a new link under a block's `connect`"
                self._problems.add("bad-pin" if ends else "unknown-link", message, entry.at, help)
                continue
            for end in ends:
                if not end.attach and (entry.acl_in or entry.acl_out):
                    message = f"`links` binds ACLs only to hosts' cables, and this leads to {end.leads_to}"
                    help = "bind it in the entry of an external peer, of hosts or of a subnet"
                    self._problems.add("bad-value", message, entry.at, help)
                sides = [(end, ports[0], entry.a_addresses)]
                sides += [(end.far, ports[1], entry.b_addresses)] if end.far else []
                spec = self._spec(end.spec, entry)
                for side, port, addresses in sides:
                    side.spec, side.overridden = spec, True
                    if pinning:
                        taken.add(id(side))
                        self._pin(side, port, addresses, entry)
                    if entry.remove:
                        self._removed.add(id(side))
                if pinning and not end.far:
                    self._pin_outside(end, ports[1], entry)

    def _pin_outside(self, end: End, port: tuple[int, int] | None, entry: LinkOverride) -> None:
        """Takes the pins of a host's or an external router's side of a cable."""
        assert end.pins
        if end.external and not end.entry and (entry.a_addresses or entry.b_addresses):
            message = f"the peers on the cable to {end.peer} have addresses of their own"
            self._problems.add("bad-pin", message, entry.at, "pin them in the entries under `external`")
        earlier = end.external.peer_addresses if end.external else end.pins.host_addresses
        if entry.b_addresses and earlier not in ((), entry.b_addresses):
            message = f"the addresses of {end.peer} toward {end.device.path} are pinned to two values"
            self._problems.add_unless_excused("bad-pin", message, entry.at, "keep one of the two")
        if end.external:
            end.external = dataclasses.replace(end.external, peer_addresses=entry.b_addresses or earlier)
        else:
            end.pins.host_addresses = entry.b_addresses or earlier
        if port:
            name = "/".join(str(part) for part in port if part)
            end.peer_port = end.peer_port or name
            if end.peer_port != name:
                message = (
                    f"the cable from {end.device.path} leads to {end.peer_port} of {end.peer}, not {name}"
                )
                help = "pin only the switch's port, with `a_port`; `peer_port` chooses among a host's NICs"
                self._problems.add_unless_excused("bad-pin", message, entry.at, help)

    def _pin(
        self, end: End, port: tuple[int, int] | None, addresses: tuple[Interface, ...], entry: LinkOverride
    ) -> None:
        old = end.pins or Pins(entry.at)
        if (port and old.port not in (None, port)) or (addresses and old.addresses not in ((), addresses)):
            message = f"this link is also pinned at {old.at}"
            self._problems.add("bad-pin", message, entry.at, "keep one of the two")
        end.pins = Pins(entry.at, port or old.port, addresses or old.addresses, old.host_addresses)

    def assign_ends(self) -> None:
        """Gives each switch its ends of the cables. A cable to an absent switch takes that switch's state."""
        topology = self._topology
        if self._removed:
            topology.links = [link for link in topology.links if id(link[0]) not in self._removed]
            topology.attachments = [end for end in topology.attachments if id(end) not in self._removed]
        absent = {device for device in topology.devices if not device.present}
        for end in topology.attachments:
            device = end.device
            end.state = cable_state(end.spec.state, [device]) if device in absent else end.spec.state
            device.ends.append(end)
            if end.external:
                device.protocols.add("bgp")
                for peer in end.children:
                    # The state of an untagged peer is that of its cable, which `links` may have replaced.
                    own = peer.external.state if peer.external and peer.tag else "live"
                    peer.state = end.state if end.state in ABSENT or own == "live" else own
            else:
                device.has_hosts = True
                device.has_underlay_hosts |= bool(end.attach and end.attach.underlay)
        for near, far in topology.links:
            a, b, spec = near.device, far.device, near.spec
            near.state = far.state = (
                cable_state(spec.state, [a, b]) if a in absent or b in absent else spec.state
            )
            a.ends.append(near)
            b.ends.append(far)
        for device in topology.devices:
            device.protocols |= {end.spec.protocol or "" for end in device.ends if end.far}
            if device.role.dsf:
                device.protocols.add("cell")
            device.protocols = device.protocols or {self._document.routing.protocol}


def cable_state(own: State, devices: list[Device]) -> State:
    states = [own, *(device.settings.state for device in devices)]
    return next((state for state in sorted(states) if state in ABSENT), own)
