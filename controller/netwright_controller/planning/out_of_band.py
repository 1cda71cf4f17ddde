"""Keeps a switch's management port working whenever a wave writes to it.

A rollback undoes the waves in reverse, so it finds each switch as reachable as the rollout did.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from netwright_compiler.base.listing import some
from netwright_compiler.gsc import Gsc, managed_switch
from netwright_controller.planning.jobs import Job, in_service, managed_by
from netwright_controller.planning.plan import NoSafeOrder, Wave
from netwright_controller.planning.safety import Unsafe


class CutOff(Unsafe):
    help = (
        "split it, so that the out-of-band switch is in service while the other is written to; or first "
        "give that one another `out_of_band`"
    )


def refuse_lockouts(running: Mapping[str, Gsc], wanted: Mapping[str, Gsc]) -> None:
    """Every rollout reads every switch first, so not even an undrain could follow such a change."""
    for name, gsc in wanted.items():
        if gsc.vlans and name in running:
            cut = set(managed_by(running[name])).difference(managed_by(gsc))
            if names := [
                each
                for each in map(managed_switch, gsc.ports)
                if each in cut and in_service(wanted.get(each))
            ]:
                raise NoSafeOrder(
                    f"draining {name} or its cables would leave no way to manage {some(names)}",
                    help="keep it in service; it can be changed or replaced with consent to the outage",
                )


class ManagementPaths:
    def __init__(self, running: Mapping[str, Gsc], wanted: Mapping[str, Gsc]) -> None:
        self._before, self._after = (
            {managed: name for name, gsc in side.items() for managed in managed_by(gsc)}
            for side in (running, {**running, **wanted})
        )
        self._waits: dict[str, set[str]] = defaultdict(set)  # for the jobs of these switches
        for managed, name in self._before.items():
            if self._after.get(managed) != name:
                self._waits[name].add(managed)
        # One that also lets go of a switch comes last, as that switch may need its successor up first.
        last, servers = set(self._waits), set(self._after.values())
        for managed, name in self._after.items():
            if self._before.get(managed) != name and name not in last and managed not in servers:
                self._waits[managed].add(name)

    def ready(self, jobs: list[Job]) -> list[Job]:
        """An out-of-band switch goes before those that it takes on, and after those that it lets go."""
        if not self._waits:
            return jobs
        busy = {job.switch for job in jobs}
        return [job for job in jobs if busy.isdisjoint(self._waits.get(job.switch, ()))] or jobs

    def check(self, waves: Sequence[Wave], start: Mapping[str, Gsc], gscs: Mapping[str, Gsc]) -> None:
        """Raises `CutOff`. A switch that was read without a working cable is reached in some other way."""
        state = dict(start) if self._before else {}
        for wave in waves if self._before else ():
            pushed = {push.switch: gscs[push.gsc] for push in wave.pushes}
            for name in filter(self._before.__contains__, wave.switches):
                ways = {self._before[name], self._after.get(name, "")} - {*wave.outage, *wave.restarts}
                if not any(_serves(name, (state.get(way), pushed.get(way, state.get(way)))) for way in ways):
                    raise CutOff(
                        f"{name} would be written to while {self._before[name]}, through which it is "
                        "managed, is drained, restarted or cut off"
                    )
            state.update(pushed)


def _serves(name: str, configs: Iterable[Gsc | None]) -> bool:
    return all(gsc and name in managed_by(gsc) for gsc in configs)
