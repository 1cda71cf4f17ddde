"""The simulated switches as a whole: installing them, their clock, their routes, and what can go wrong."""

import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from netwright_compiler.base.errors import BadInput
from netwright_compiler.gsc import Gsc
from netwright_compiler.model import Model
from netwright_twin.engine import Failures, Network
from netwright_twin.overlay import Overlay
from netwright_twin.sim.state import Chassis, FleetState, Lead
from netwright_vendors.api import registry, secrets
from netwright_vendors.api.accepted import already_accepted
from netwright_vendors.api.platform import Config


def secret(name: str) -> str:
    """The simulation's value for a named secret."""
    return f"simulated-{name}"


def blank(gsc: Gsc) -> Gsc:
    """How a switch with management config only looks to the twin."""
    bare = Gsc(gsc.name, gsc.role, gsc.platform, gsc.hardware, "planned", gsc.serial, release=gsc.release)
    return replace(bare, management=gsc.management, unmanaged=gsc.unmanaged)


class Fleet:
    """With no `path`, it lives and dies with the process. Ports are named as in the GSC.

    A simulated switch cannot read native text. It behaves as the GSC that `register` gave for the text.
    """

    def __init__(self, path: Path | None = None, now: Callable[[], float] = time.time) -> None:
        self.state = FleetState(path)
        self._now = now
        self._network = Network({})
        self._overlay: Overlay | None = None

    def close(self) -> None:
        self.state.close()

    def now(self) -> float:
        with self.state.reading():
            return self._now() + self.state.skipped

    def sleep(self, seconds: float) -> None:
        """Nobody need wait for a simulated timer: the fleet's clock jumps."""
        with self.state.writing():
            self.state.skip(seconds)

    def has(self, gsc: Gsc) -> bool:
        """False too when the switch of that name is other hardware than `gsc` calls for."""
        with self.state.reading():
            if gsc.name not in self.state.names:
                return False
            installed = self.gsc(chassis := self.state.chassis[self.state.names[gsc.name]])
            serials = {chassis.serial or installed.serial, gsc.serial} - {""}
            return installed.platform == gsc.platform and len(serials) < 2

    def install(self, gscs: Mapping[str, Gsc], renamed: Mapping[str, str] | None = None) -> None:
        """Adds a blank switch for each that the fleet lacks. `renamed` is old name to new."""
        with self.state.writing(), already_accepted():
            for old, new in (renamed or {}).items():
                chassis = self.chassis(old)
                self.state.put(replace(chassis, aliases=tuple(dict.fromkeys((*chassis.aliases, new)))))
            for gsc in gscs.values():
                if not self.has(gsc):
                    self.put_blank(gsc)

    def put_blank(self, gsc: Gsc) -> None:
        """Whatever switch had that name is taken away."""
        with self.state.writing():
            config = secrets.resolve(registry.platform(gsc.platform).bootstrap(gsc), secret)
            digest, name = self.state.learn(config, blank(gsc)), self.state.names.get(gsc.name, gsc.name)
            old = self.chassis(name) if name in self.state.names else Chassis(name, "", "")
            self.state.put(Chassis(name, digest, digest, old.aliases, leads=old.leads, serial=gsc.serial))

    def register(self, gsc: Gsc, config: Config) -> None:
        with self.state.writing():
            # A restored backup keeps the meaning that it had, which a hand edit may have given it.
            self.state.learn(config, gsc, replace=False)

    def load(self, gsc: Gsc, config: Config | None = None, *, save: bool = True) -> None:
        """Changes a switch's config from its console, as a hand edit would."""
        with already_accepted():
            config = config or secrets.resolve(registry.platform(gsc.platform).render(gsc), secret)
        with self.changing(gsc.name) as chassis:
            digest = self.state.learn(config, gsc)
            self.state.put(replace(chassis, running=digest, startup=digest if save else chassis.startup))

    def set_link(self, switch: str, port: str, *, up: bool) -> None:
        with self.changing(switch) as chassis:
            unplugged = set(chassis.unplugged) - {port} if up else {*chassis.unplugged, port}
            self.state.put(replace(chassis, unplugged=tuple(sorted(unplugged))))

    def fail_session(self, switch: str, session: str) -> None:
        """By the neighbor's address, or by a port for all its sessions. The link stays up."""
        with self.changing(switch) as chassis:
            self.state.put(replace(chassis, failed_sessions=(*chassis.failed_sessions, session)))

    def set_management(self, switch: str, *, up: bool) -> None:
        with self.changing(switch) as chassis:
            self.state.put(replace(chassis, managed=up))

    def reject(self, switch: str, commits: int = 1) -> None:
        """Its next commits stop at a rejected line, with those before it applied."""
        with self.changing(switch) as chassis:
            self.state.put(replace(chassis, rejects=commits))

    def chassis(self, switch: str) -> Chassis:
        with self.state.reading():
            if switch not in self.state.names:
                raise BadInput("unknown-switch", f"the simulated fleet has no switch {switch}")
            name = self.state.names[switch]
            timer = self.state.chassis[name].timer
            if timer and timer.deadline <= self.now():
                self._fire_timers()
            return self.state.chassis[name]

    @contextmanager
    def changing(self, switch: str) -> Iterator[Chassis]:
        with self.state.writing():
            yield self.chassis(switch)

    def gsc(self, chassis: Chassis) -> Gsc:
        found = self.state.meaning(chassis.running)
        assert found is not None
        return found

    def unplugged(self, chassis: Chassis) -> Collection[str]:
        """The ports whose cable is cut, is missing, has another speed, or is another host's."""
        if not chassis.leads:
            return chassis.unplugged
        meant, switches = self.leads_meant(chassis), self.state.chassis
        other = (each for each in chassis.leads if meant.get(each.port, each) != each)
        dark = (
            each.port for each in other if each.peer not in switches or each.speed != meant[each.port].speed
        )
        return {*chassis.unplugged, *dark}

    def cabled(self, chassis: Chassis) -> Gsc:
        """Its GSC, with each port to another switch leading where its cable does."""
        gsc, leads = self.gsc(chassis), {e.port: e for e in chassis.leads if e.peer in self.state.chassis}
        ports = (
            replace(port, peer=lead.peer, peer_port=lead.peer_port)
            if (lead := leads.get(port.name))
            else port
            for port in gsc.ports
        )
        return replace(gsc, ports=tuple(ports)) if leads else gsc

    def leads_meant(self, chassis: Chassis) -> dict[str, Lead]:
        names, ports = self.state.names, self.gsc(chassis).ports
        return {p.name: Lead(p.name, names.get(p.peer, p.peer), p.peer_port, p.speed) for p in ports}

    @property
    def network(self) -> Network:
        """Its switches have the names that they were installed under."""
        state = self.state
        with state.reading():
            self._fire_timers()
            if state.changed:
                gscs = {name: self._as_cabled(state.chassis[name]) for name in sorted(state.changed)}
                self._network = self._network.changed(gscs, self._failures())
                state.changed.clear()
            return self._network

    @property
    def overlay(self) -> Overlay:
        """Its hosts bring up their bonds and sessions, and announce nothing. Nor do external peers."""
        with self.state.reading():
            network, known = self.network, self._overlay
            if known is None or known.network is not network:
                self._overlay = known = known.on(network) if known else Overlay(network, Model(""))
            return known

    def changed_since(self, since: int) -> tuple[int, set[str]]:
        """The fleet's revision, and every name of each switch that has changed since the revision given."""
        with self.state.reading():
            self._fire_timers()
            revision, changed = self.state.since(since)
            return revision, {name for each in changed for name in (each.name, *each.aliases)}

    def _fire_timers(self) -> None:
        if self.now() < self.state.first_deadline:
            return
        with self.state.writing():
            now = self.now()
            for name in sorted(self.state.timed):
                chassis = self.state.chassis[name]
                if chassis.timer and chassis.timer.deadline <= now:
                    self.state.put(replace(chassis, running=chassis.timer.restores, timer=None))
            self.state.first_deadline = min(self.state.timed.values(), default=float("inf"))

    def _as_cabled(self, chassis: Chassis) -> Gsc:
        """A cable does not care what the switches at its ends are called."""
        gsc, names = self.cabled(chassis), self.state.names
        if len(names) == len(self.state.chassis):
            return gsc
        ports = tuple(replace(port, peer=names.get(port.peer, port.peer)) for port in gsc.ports)
        dsf = gsc.dsf
        if dsf:
            dsf = replace(dsf, nodes=tuple(replace(n, name=names.get(n.name, n.name)) for n in dsf.nodes))
        return replace(gsc, name=chassis.name, ports=ports, dsf=dsf)

    def _failures(self) -> Failures:
        every = self.state.chassis.values()
        links = [(each.name, port) for each in every for port in self.unplugged(each)]
        crossed = [(each.name, port) for each in every for pair in each.swapped for port in pair]
        sessions = frozenset((each.name, session) for each in every for session in each.failed_sessions)
        dead = frozenset(each.name for each in every if not each.powered)
        return Failures(dead, frozenset(links + crossed), sessions)
