"""A connection to a simulated switch."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from netwright_compiler.gsc import Gsc, Port
from netwright_twin.analysis import bfd
from netwright_twin.analysis.ports import evpn_ports, is_up
from netwright_twin.sim.fleet import Fleet, secret
from netwright_twin.sim.state import Chassis, Timer, digest_of
from netwright_twin.transitions import Attached
from netwright_vendors.api import registry, secrets
from netwright_vendors.api.device import (
    DeviceError,
    Identity,
    LldpNeighbor,
    PendingCommit,
    PortState,
    SessionState,
)
from netwright_vendors.api.platform import Config, PortShutter
from netwright_vendors.api.port_names import interface_names, port_names

_UP, _DOWN = PortState(True), PortState(False)


class SimulatedDevice:
    """It has a revert timer, and honors leases, exactly if its platform does."""

    def __init__(self, fleet: Fleet, switch: str) -> None:
        self._fleet = fleet
        self._switch = switch
        self._platform = registry.platform(fleet.gsc(self._reach()).platform)

    def close(self) -> None:
        pass

    def identity(self) -> Identity:
        chassis = self._reach()
        gsc = self._fleet.gsc(chassis)
        return Identity(gsc.name, gsc.platform, chassis.serial or gsc.serial, lease=chassis.lease)

    def running(self) -> Config:
        with self._fleet.state.reading():
            return self._fleet.state.config(self._reach().running)

    def startup(self) -> Config:
        with self._fleet.state.reading():
            return self._fleet.state.config(self._reach().startup)

    def compare(self, config: Config) -> str:
        return self._platform.diff(self.running(), config).text

    def commit(self, config: Config, *, name: str, revert_in: int, lease: int) -> None:
        state = self._fleet.state
        with self._writing(lease) as chassis:
            self._refuse_if_pending(chassis)
            digest = digest_of(config)
            gsc = state.meaning(digest)
            if gsc is None:
                raise DeviceError(
                    self._switch, "rejected", "the simulation was not told what this config means"
                )
            if chassis.rejects:
                partial = _cut_short(gsc)
                applied = secrets.resolve(self._platform.render(partial), secret)
                digest = state.learn(applied, partial, replace=False)
            timed = self._platform.capabilities.commit_timer
            timer = Timer(name, self._fleet.now() + revert_in, chassis.running) if timed else None
            state.put(replace(chassis, running=digest, timer=timer, rejects=max(0, chassis.rejects - 1)))
            if chassis.rejects:
                raise DeviceError(
                    self._switch, "rejected", "a line was rejected, after others had been applied"
                )

    def pending(self) -> PendingCommit | None:
        timer = self._reach().timer
        return PendingCommit(timer.name, timer.deadline - self._fleet.now()) if timer else None

    def confirm(self, name: str, *, lease: int) -> None:
        with self._writing(lease) as chassis:
            self._timer(chassis, name)
            self._fleet.state.put(replace(chassis, timer=None))

    def revert(self, name: str, *, lease: int) -> None:
        with self._writing(lease) as chassis:
            self._fleet.state.put(replace(chassis, running=self._timer(chassis, name).restores, timer=None))

    def save(self, *, lease: int) -> None:
        with self._writing(lease) as chassis:
            self._refuse_if_pending(chassis)
            self._fleet.state.put(replace(chassis, startup=chassis.running))

    def sessions(self) -> Sequence[SessionState]:
        chassis, network = self._reach(), self._fleet.network
        gsc = self._fleet.gsc(chassis)
        neighbors = [each for each in gsc.bgp.neighbors if not each.vrf] if gsc.bgp else []
        names = interface_names(gsc) if any(not neighbor.address for neighbor in neighbors) else {}
        has_faults = self._fleet.unplugged(chassis) or chassis.failed_sessions
        if chassis.name not in network.down_ports and not has_faults:
            found = [(neighbor.address, neighbor.port, True) for neighbor in neighbors]
        else:
            external = network.external_sessions(chassis.name) if gsc.bgp else ()
            outward = {(each.address, each.port) for each in external}
            found = [
                (s.address, s.port, (s.address, s.port) in outward if s.external else s.established)
                for s in network.sessions(chassis.name)
            ]
        heard = self._hears_bfd(chassis, gsc)
        asking = {(each.address, each.port) for each in neighbors if each.evpn}
        agreed = evpn_ports(network, chassis.name) if asking else ()
        return [
            SessionState(
                address or names[port],
                up,
                bfd_up=(up and heard[port]) if port in heard else None,
                evpn_up=(up and port in agreed) if (address, port) in asking else None,
            )
            for address, port, up in found
        ] + self._hosts(chassis, gsc).get("", [])

    def vrf_sessions(self) -> Mapping[str, Sequence[SessionState]]:
        chassis = self._reach()
        gsc = self._fleet.gsc(chassis)
        hosts, names = self._hosts(chassis, gsc), interface_names(gsc)
        found = {vrf.name: hosts.get(vrf.name, []) for vrf in gsc.vrfs}
        for each in (each for each in (gsc.bgp.neighbors if gsc.bgp else ()) if each.vrf):
            up = self._holds_session(chassis, each.port, each.address)
            found[each.vrf].append(SessionState(each.address or names[each.port], up))
        return found

    def vrf_routes(self) -> Mapping[str, Mapping[str, frozenset[str]]]:
        chassis, overlay = self._reach(), self._fleet.overlay
        return {
            vrf.name: {
                route.prefix: frozenset(hop.endpoint for hop in route.tunnels)
                for route in overlay.table(chassis.name, vrf.name)
                if route.protocol in ("bgp", "evpn")
            }
            for vrf in self._fleet.gsc(chassis).vrfs
        }

    def tunnels(self) -> Mapping[int, frozenset[str]]:
        chassis = self._reach()
        floods = self._fleet.overlay.flood_lists(chassis.name)
        found = {vni: frozenset(hop.endpoint for hop in hops) for vni, hops in floods.items()}
        return found | {vrf.vni.id: frozenset() for vrf in self._fleet.gsc(chassis).vrfs}

    def bonds(self) -> Mapping[int, frozenset[str]]:
        chassis, network = self._reach(), self._fleet.network
        gsc = self._fleet.gsc(chassis)
        names = port_names(gsc)
        up = [port for port in gsc.ports if port.lag and is_up(network, chassis.name, port.name)]
        return {lag.id: frozenset(names[port.name] for port in up if port.lag == lag.id) for lag in gsc.lags}

    def routes(self) -> Mapping[str, frozenset[str]]:
        chassis = self._reach()
        names, table = interface_names(self._fleet.gsc(chassis)), self._fleet.network.table(chassis.name)
        native = {ports: frozenset(names[port] for port in ports) for ports in set(table.values())}
        return {prefix: native[ports] for prefix, ports in table.items()}

    def ports(self) -> Mapping[str, PortState]:
        chassis, network = self._reach(), self._fleet.network
        gsc = self._fleet.gsc(chassis)
        names = port_names(gsc)
        suspect = {*network.down_ports.get(chassis.name, ()), *self._fleet.unplugged(chassis)}
        counters = {port: (errors, drops) for port, errors, drops in chassis.counters}
        found = {}
        for port in gsc.ports:
            is_doubtful = port.name in suspect or (suspect and port.lag)
            up = port.enabled and (not is_doubtful or is_up(network, chassis.name, port.name))
            if port.lossless or port.name in counters:
                errors, drops = counters.get(port.name, (0, 0))
                found[names[port.name]] = PortState(
                    up, errors, *((0, drops, 0, False) if port.lossless else ())
                )
            else:
                found[names[port.name]] = _UP if up else _DOWN
        used = {names[port.name] for port in gsc.ports if port.enabled}
        if unknown := set(chassis.plugged) - used:
            platform, shut = self._platform, frozenset[str]()
            if isinstance(platform, PortShutter):
                shut = platform.shut_ports(self.running(), unknown, ())
            found.update({name: _DOWN if name in shut else _UP for name in unknown})
        return found

    def lldp(self) -> Mapping[str, LldpNeighbor]:
        fleet, chassis = self._fleet, self._reach()
        gsc = fleet.cabled(chassis)
        names = port_names(gsc)
        found, unplugged = {}, fleet.unplugged(chassis)
        for port in gsc.ports:
            if not (port.enabled and gsc.management.lldp and port.peer in fleet.state.names):
                continue
            peer = fleet.chassis(port.peer)
            far_gsc = fleet.gsc(peer)
            far = next((each for each in far_gsc.ports if each.name == port.peer_port and each.enabled), None)
            if far and peer.powered and port.name not in unplugged and far.name not in fleet.unplugged(peer):
                far_name = port_names(far_gsc).get(_landing(peer, far.name), "")
                found[names.get(_landing(chassis, port.name), "")] = LldpNeighbor(far_gsc.name, far_name)
        return found

    def ping(self, address: str, source: str) -> bool:
        chassis, network = self._reach(), self._fleet.network
        there = network.trace(chassis.name, address, limit=1)
        return there.delivered and network.trace(there.branches[0].switches[-1], source, limit=1).delivered

    def _hosts(self, chassis: Chassis, gsc: Gsc) -> dict[str, list[SessionState]]:
        """The dynamic neighbors that are connected, by VRF."""
        found: dict[str, list[SessionState]] = {}
        if gsc.bgp and gsc.bgp.listen_ranges:
            attached = Attached(gsc)
            for port in attached.ports.values():
                for vrf, address in attached.dynamic_neighbors(port):
                    if self._holds_session(chassis, port.name, address):
                        found.setdefault(vrf, []).append(SessionState(address, True))
        return found

    def _holds_session(self, chassis: Chassis, interface: str, address: str) -> bool:
        has_failed = interface in chassis.failed_sessions or address in chassis.failed_sessions
        return not has_failed and is_up(self._fleet.network, chassis.name, interface.partition(".")[0])

    def _hears_bfd(self, chassis: Chassis, gsc: Gsc) -> dict[str, bool]:
        """For each port on which the switch asks for BFD. An external router is taken to answer."""
        if not (asking := [each for each in bfd.asking(gsc) if not each.vrf]):
            return {}
        fleet, ports = self._fleet, {port.name: port for port in gsc.ports}
        answered = bfd.answered(fleet.network.gscs, chassis.name)

        def hears(port: Port) -> bool:
            return port.kind != "network" or (
                port.name in answered and not fleet.chassis(port.peer).drops_bfd
            )

        return {each.port: not chassis.drops_bfd and hears(ports[each.port]) for each in asking}

    def _reach(self) -> Chassis:
        chassis = self._fleet.chassis(self._switch)
        if not (chassis.powered and chassis.managed):
            raise DeviceError(self._switch, "timeout", "it does not answer")
        return chassis

    @contextmanager
    def _writing(self, lease: int) -> Iterator[Chassis]:
        with self._fleet.state.writing():
            chassis = self._reach()
            if self._platform.capabilities.fenced and lease != chassis.lease:
                if lease < chassis.lease:
                    raise DeviceError(self._switch, "stale-lease", "a later controller has written to it")
                chassis = replace(chassis, lease=lease)
                self._fleet.state.put(chassis)
            yield chassis

    def _refuse_if_pending(self, chassis: Chassis) -> None:
        if chassis.timer:
            raise DeviceError(self._switch, "locked", f"the commit {chassis.timer.name} is pending")

    def _timer(self, chassis: Chassis, name: str) -> Timer:
        if chassis.timer is None or chassis.timer.name != name:
            raise DeviceError(self._switch, "no-pending-commit", f"no commit named {name} is pending")
        return chassis.timer


def _landing(chassis: Chassis, port: str) -> str:
    """Where the cable that is meant for `port` is plugged in."""
    for one, other in chassis.swapped:
        port = other if port == one else one if port == other else port
    return port


def _cut_short(gsc: Gsc) -> Gsc:
    if gsc.bgp and gsc.bgp.neighbors:
        return replace(gsc, bgp=replace(gsc.bgp, neighbors=gsc.bgp.neighbors[:-1]))
    return replace(gsc, management=replace(gsc.management, lldp=not gsc.management.lldp))
