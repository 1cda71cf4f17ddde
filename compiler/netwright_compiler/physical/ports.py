"""Gives each cable's end a cage, and a lane where the cage is broken out."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, lru_cache, partial

from netwright_compiler.allocation.allocations import damaged
from netwright_compiler.allocation.ledger import Ledger, entries
from netwright_compiler.base.diagnostics import Problems
from netwright_compiler.base.listing import counted
from netwright_compiler.intent.sections import Document
from netwright_compiler.physical import cages
from netwright_compiler.physical.cages import Options
from netwright_compiler.topology.parts import Device, End, Pins, Topology

_TABLE = "ports"
_FREED = "freed-ports"
_HARDWARE = "hardware"
Place = tuple[int, int]  # cage and lane


Choose = Callable[[str, str, str, int, str], Options]  # from hardware, port map, role faced, speed and medium


def assign_ports(topology: Topology, document: Document, ledger: Ledger, problems: Problems) -> None:
    _assign_speeds(topology, document, problems)
    problems.check()
    choose = cache(partial(cages.choose, document))
    for device in topology.devices:
        _FrontPanel(device, document, choose, problems).fill(ledger, document.displace)


def _assign_speeds(topology: Topology, document: Document, problems: Problems) -> None:
    usual = cache(partial(cages.usual_speeds, document))

    def speeds(end: End) -> set[int]:
        settings, pinned = end.device.settings, end.pins.port[0] if end.pins and end.pins.port else 0
        return usual(settings.hardware, settings.port_map, end.faces, pinned)

    def highest(*ends: End) -> int:
        if not (common := set.intersection(*map(speeds, ends))):
            models = [end.device.settings.hardware for end in ends]
            message = f"{' and '.join(models)} have no speed in common"
            help = "give the entry a `speed` that a breakout has"
            problems.add("port-speed", message, ends[0].spec.at, help)
        return max(common, default=0)

    for near, far in topology.links:
        near.speed = far.speed = near.spec.speed or highest(near, far)
    for end in topology.attachments:
        end.speed = end.spec.speed or highest(end)


class _FrontPanel:
    """One switch's front panel."""

    def __init__(self, device: Device, document: Document, choose: Choose, problems: Problems) -> None:
        self._device = device
        self._model = document.hardware[device.settings.hardware]
        self._map = document.port_maps.get(device.settings.port_map, {})
        self._choose = partial(choose, device.settings.hardware, device.settings.port_map)
        self._mixed = sum(not group.side for group in self._model.groups) > 1
        self._problems = problems
        self._modes: dict[int, tuple[int, int]] = {}  # each cage's split and speed
        self._used: dict[Place, End] = {}

    def fill(self, ledger: Ledger, displace: bool) -> None:
        device, ends = self._device, self._device.ends
        for end in ends:
            if end.pins and end.pins.port:
                self._pin(end, *end.pins.port)
                ledger.mark_pinned(device.path, _TABLE, end.key)
        before = ledger.before(device.path, _TABLE)
        self._keep(before, set(), displace)
        for holders in ledger.held:
            self._keep(entries(holders, device.path, _TABLE), set(), True)
        held = self._held(ledger)
        self._keep(entries(ledger.restored, device.path, _TABLE), held, True)

        freed = {_read(text)[0] for text in (*before.values(), *ledger.before(device.path, _FREED))}
        if ledger.before(device.path, _HARDWARE).get("model") != device.settings.hardware:
            freed.clear()
        waiting: dict[tuple[str, int, str], list[End]] = defaultdict(list)
        for end in ends:
            if not end.cage:
                # Cages of one kind fill in the order of the cables, whatever their media.
                waiting[end.faces, end.speed, end.spec.medium if self._mixed else ""].append(end)
        # Among cages of several kinds, those that have the fewest to choose from go first.
        kinds = sorted(waiting, key=lambda kind: len(self._choose(*kind).splits)) if self._mixed else waiting
        for faces, speed, medium in kinds:
            alike, choice = waiting[faces, speed, medium], self._choose(faces, speed, medium)
            vacancies = self._vacancies(choice, speed, freed - self._used.keys(), held)
            for end, place in zip(alike, vacancies, strict=False):
                self._put(end, place, choice.splits[place[0]])
            if not alike[-1].cage:
                self._refuse(next(end for end in alike if not end.cage), choice, held)
                return
        ledger.table(device.path, _HARDWARE)["model"] = device.settings.hardware
        ledger.table(device.path, _TABLE).update(
            {end.key: f"{end.port} {end.split}x{end.speed}" if end.lane else end.port for end in ends}
        )
        ledger.table(device.path, _FREED).update(
            {place_name(place): "" for place in freed - self._used.keys()}
        )

    def _options(self, end: End) -> Options:
        return self._choose(end.faces, end.speed, end.spec.medium if self._mixed else "")

    def _put(self, end: End, place: Place, split: int) -> None:
        end.cage, end.lane = place
        end.split, end.port = split, place_name(place)
        self._modes[end.cage] = split, end.speed
        self._used[place] = end

    def _fits(self, place: Place, split: int, speed: int) -> bool:
        return place not in self._used and self._modes.get(place[0], (split, speed)) == (split, speed)

    def _pin(self, end: End, cage: int, lane: int) -> None:
        assert end.pins
        group, hardware = self._model.group_of(cage), self._device.settings.hardware
        if group and lane:
            splits = [count for count, speed in group.breakouts if speed == end.speed and count >= lane]
        else:
            splits = [1] if group and end.speed in group.speeds else []
        choice = self._options(end)
        usual = choice.breakout[0] if choice.breakout else choice.splits.get(cage)
        split = usual if usual and usual in splits else max(splits, default=0)
        where = f"port {place_name((cage, lane))} of {self._device.path}"
        if not split:
            message = f"{where} cannot run at {end.speed}G on {hardware}"
            self._problems.add("bad-pin", message, end.pins.at, cages.described(self._model))
        elif not self._fits((cage, lane), split, end.speed):
            other = next(each for place, each in self._used.items() if place[0] == cage)
            message = f"{where} is pinned for {end.leads_to}, and its cage for {other.leads_to}"
            self._problems.add("duplicate-port", message, end.pins.at, "pin another port for one")
        else:
            self._put(end, (cage, lane), split)

    def _keep(self, table: Mapping[str, str], barred: set[Place], yields: bool) -> None:
        """Ends whose breakout is as it was come first, so that one lane's new speed moves no other."""
        if not table:
            return
        waiting = [
            (end, *_read(table[end.key])) for end in self._device.ends if not end.cage and end.key in table
        ]
        waiting.sort(key=lambda each: each[2] is not None and each[2][1] != each[0].speed)
        for end, place, mode in waiting:
            choice = self._options(end)
            if not (split := choice.splits.get(place[0])):
                continue
            if mode and mode[1] == end.speed and not choice.breakout:
                group = self._model.group_of(place[0])
                split = mode[0] if group and mode in group.breakouts else split
            if (place[1] > 0) != (split > 1) or place[1] > split:
                continue
            if self._fits(place, split, end.speed):
                if not _clashes(place, barred):
                    self._put(end, place, split)
            elif not yields and (pin := self._pin_on(place[0])):
                message = (
                    f"the pin takes port {place_name(place)} of {self._device.path}, which leads "
                    f"to {end.leads_to}"
                )
                help = "pin another port, or set `displace: true` to move the cable that is there"
                self._problems.add("duplicate-port", message, pin.at, help)

    def _pin_on(self, cage: int) -> Pins | None:
        pins = (end.pins for place, end in self._used.items() if place[0] == cage)
        return next((pin for pin in pins if pin and pin.port), None)

    def _held(self, ledger: Ledger) -> set[Place]:
        """The ports of cables that the intent has dropped and that a target may still have."""
        path = self._device.path
        keys = {end.key for end in self._device.ends} if ledger.running else set()
        return {
            _read(table[key])[0]
            for holders in ledger.running
            if entries(holders, path, _HARDWARE).get("model") == self._device.settings.hardware
            for table in [entries(holders, path, _TABLE)]
            for key in table.keys() - keys
        }

    def _vacancies(self, choice: Options, speed: int, freed: set[Place], held: set[Place]) -> Iterator[Place]:
        modes, used = self._modes, self._used
        for barred in (freed | held, held):
            for cage, split in choice.splits.items():
                if cage in modes and modes[cage] != (split, speed):
                    continue
                for lane in range(1, split + 1) if split > 1 else (0,):
                    place = cage, lane
                    if place not in used and not (barred and _clashes(place, barred)):
                        yield place

    def _refuse(self, end: End, choice: Options, held: set[Place]) -> None:
        device, model, hardware = self._device, self._model, self._device.settings.hardware
        if not choice.offered:
            message = f"the port map leaves {device.path} no cage for `{end.faces}` on {hardware}"
            help = f"give `{end.faces}` some of its cages; {cages.described(model)}"
            at = mapped.where("cages") if (mapped := self._map.get(end.faces)) else end.spec.at
            self._problems.add("port-capacity", message, at, help)
            return
        if not choice.splits:
            self._refuse_kind(end, choice)
            return
        wanted = {model.group_of(cage) for cage in choice.splits}
        needs: Counter[str] = Counter()
        for (faces, _), alike in _by_kind(device.ends).items():
            splits = self._options(alike[0]).splits
            cage, split = next(iter(splits.items()), (1, 1))
            if model.group_of(cage) in wanted or not wanted:
                needs[faces] += math.ceil(len(alike) / split)
        if len(wanted) == 1 and (group := wanted.pop()) and needs.total() > group.count:
            kind = f" that run{'s' * (needs.total() == 1)} at {end.speed}G" if self._mixed else ""
            message = f"{device.path} needs {counted(needs.total(), 'cage')}{kind}, "
            message += f"and {hardware} has {group.count}"
            busiest = max(needs, key=needs.__getitem__)
            end = next(each for each in device.ends if each.faces == busiest)
        else:
            message = (
                f"{device.path} has no port left for {end.leads_to} in {counted(len(choice.splits), 'cage')}"
            )
        shares = ", ".join(f"{count} to `{faces}`" for faces, count in needs.most_common())
        fix = "widen the port map" if self._map else "use a breakout"
        waiting = f"; {len(held)} more are free once their removal is rolled out" if held else ""
        help = f"{shares}: lower a count, {fix}, or choose larger hardware{waiting}"
        self._problems.add("port-capacity", message, end.spec.at, help)

    def _refuse_kind(self, end: End, choice: Options) -> None:
        """For a cable that none of the cages that are left to it could take, even if they were free."""
        path, model, hardware = self._device.path, self._model, self._device.settings.hardware
        code, at, help = "port-speed", end.spec.where("speed"), cages.described(model)
        able = [group for group in model.groups if cages.split_for(group, end.speed, choice.breakout)]
        if choice.breakout and not any(choice.breakout in group.breakouts for group in choice.offered):
            message = "the port map splits cages of {} into {}x{}G, which they lack on {}"
            message, at = (
                message.format(path, *choice.breakout, hardware),
                self._map[end.faces].where("breakout"),
            )
        elif choice.breakout and not able:
            message = f"the port map's breakout gives {path} no {end.speed}G port on {hardware}"
            help = f"give the cable `speed: {choice.breakout[1]}G`, or change the `breakout`; {help}"
        elif any(group in choice.offered for group in able):
            message = f"{path} has no {end.speed}G cage that takes {end.spec.medium} on {hardware}"
            code, at, help = "cable-medium", end.spec.where("medium"), f"choose another `medium`; {help}"
        elif able and all(group.side for group in able):
            message = f"{path} needs a {end.speed}G port, which {hardware} has only as a side port"
            help = f"pin the cable to one, or name them in a port map; {help}"
        elif able:
            message = f"the port map leaves {path} no {end.speed}G port for `{end.faces}` on {hardware}"
        else:
            message = f"{path} needs a {end.speed}G port, which {hardware} lacks"
        self._problems.add(code, message, at, help)


def _by_kind(ends: Sequence[End]) -> dict[tuple[str, int], list[End]]:
    kinds: dict[tuple[str, int], list[End]] = defaultdict(list)
    for end in ends:
        kinds[end.faces, end.speed].append(end)
    return kinds


def _clashes(place: Place, others: set[Place]) -> bool:
    cage, lane = place
    return (
        place in others or (cage, 0) in others or (not lane and any((cage, n) in others for n in range(17)))
    )


@lru_cache(maxsize=1 << 14)
def place_name(place: Place) -> str:
    return f"{place[0]}/{place[1]}" if place[1] else str(place[0])


@lru_cache(maxsize=1 << 14)
def _read(text: str) -> tuple[Place, tuple[int, int] | None]:
    """A stored port, and its cage's breakout."""
    port, _, mode = text.partition(" ")
    (cage, _, lane), (split, _, speed) = port.partition("/"), mode.partition("x")
    try:
        if int(cage) < 1 or int(lane or 0) < 0:
            raise ValueError(text)
        return (int(cage), int(lane or 0)), (int(split), int(speed)) if mode else None
    except ValueError:
        raise damaged(f"the allocations hold {text[:60]!r} among their ports") from None
