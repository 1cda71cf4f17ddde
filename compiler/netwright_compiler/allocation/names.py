"""Hostnames from templates and pins, and the running numbers that templates ask for."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from netwright_compiler.allocation.allocations import stored_number
from netwright_compiler.allocation.ledger import Ledger, gathered
from netwright_compiler.base.diagnostics import Problems, suggest
from netwright_compiler.base.listing import natural
from netwright_compiler.base.sources import Location
from netwright_compiler.intent import values as v
from netwright_compiler.intent.intent import Intent
from netwright_compiler.intent.places import Placing
from netwright_compiler.intent.templates import NUMBER, Template
from netwright_compiler.topology.host_settings import apply_host_settings
from netwright_compiler.topology.overrides import apply_overrides, templates_of
from netwright_compiler.topology.parts import Device, Server, Topology
from netwright_compiler.topology.selectors import Selectors

_NUMBERS = "running-numbers"
_LAST = "last-running-numbers"
Named = Device | Server


@dataclass(slots=True, eq=False)
class _Claim:
    owner: Named
    template: Template
    at: Location
    fields: dict[str, int | str]


class Names:
    def __init__(self, intent: Intent, ledger: Ledger, problems: Problems) -> None:
        self._intent = intent
        self._ledger = ledger
        self._problems = problems
        self._given: dict[Named, _Claim] = {}
        self._taken: dict[str, Named] = {}

    def name_switches(self, topology: Topology, selectors: Selectors) -> None:
        """The overrides are applied once the templates are, as they may select a switch by its new name."""
        self._name(templates_of(self._intent, topology, selectors))
        selectors.by_name |= {each.name: each for each in self._given if isinstance(each, Device)}
        apply_overrides(self._intent, topology, selectors, self._problems)
        for device in topology.devices:
            if (first := self._taken.setdefault(device.name, device)) is not device:
                self._refuse_both(first, device)

    def name_hosts(self, topology: Topology) -> None:
        """Switches and hosts share one set of names, as cables, traces and the lab name either."""
        servers, pinned = topology.servers.values(), self._intent.document.hosts
        apply_host_settings(self._intent, topology, self._problems, named=False)
        templated = {
            each: each.settings for each in servers if each.settings.hostname and not each.settings.name
        }
        self._name(templated)
        for server in templated:
            server.rename(server.name)
        apply_host_settings(self._intent, topology, self._problems, named=True)
        routers = {end.peer: end.spec.at for end in topology.attachments if end.external}
        for server in servers if self._given or pinned else ():
            first = self._taken.setdefault(server.name, server)
            if first is not server and any(e in self._given or e.settings.name for e in (first, server)):
                self._refuse_both(first, server)
            elif server.name in routers and server.has_own_name:
                message = f"the external router {server.name} has the name of the host {server.path}"
                self._problems.add("duplicate-name", message, routers[server.name], "rename one of them")

    def _refuse_both(self, first: Named, second: Named) -> None:
        message = f"{first.path} and {second.path} are both named {first.name}"
        if pinned := next((each for each in (second, first) if each.settings.name), None):
            help = "pin another `name` for one"
            self._problems.add("duplicate-name", message, pinned.settings.where("name"), help)
        elif claim := self._given.get(second) or self._given.get(first):
            other = self._fields(first if claim.owner is second else second)
            differing = (name for name, value in claim.fields.items() if other.get(name, value) != value)
            help = f"add a field that tells them apart, such as {{{next(differing, NUMBER)}}}"
            self._problems.add("duplicate-name", message, claim.at, f"{help}, or pin a `name` for one")
        else:
            self._problems.add("duplicate-name", message, second.at, "pin another `name` for one")

    def _name(self, settings: Mapping[Device, Placing] | Mapping[Server, Placing]) -> None:
        claims = [
            _Claim(owner, each.hostname, each.where("hostname"), self._fields(owner))
            for owner, each in settings.items()
            if each.hostname
        ]
        if not claims:
            return
        pins = {each.name for _, each, _ in self._intent.overrides}
        pins |= {each.name for each in self._intent.document.hosts.values()}
        self._number(
            [each for each in claims if each.template.is_numbered and NUMBER not in each.fields], pins
        )
        for claim in claims:
            if (name := self._filled(claim)) is None:
                continue
            if re.fullmatch(v.HOSTNAME, name):
                claim.owner.name, self._given[claim.owner] = name, claim
            else:
                message = f"the template names {claim.owner.path} `{name[:80]}`, which is not a hostname"
                help = "use at most 63 letters, digits and hyphens; start with a letter, and end in no hyphen"
                self._problems.add("bad-value", message, claim.at, help)
        self._problems.check()

    def _fields(self, owner: Named) -> dict[str, int | str]:
        """The groups come first, for messages, and win where one has the name of another field."""
        indices = {name.replace("-", "_"): index for name, index in owner.indices.items()}
        others: dict[str, int | str] = {
            "index": owner.index,
            "pair": (owner.index + 1) // 2,
            "side": 2 - owner.index % 2,
            "group": owner.group,
            "role": owner.role_name if isinstance(owner, Device) else owner.group,
            "network": re.sub(r"[_.]", "-", self._intent.document.network),
        }
        return {**indices, **others, **indices}

    def _filled(self, claim: _Claim) -> str | None:
        try:
            return claim.template.filled(claim.fields, self._intent.scope)
        except v.Misread as error:
            cause, help = str(error), error.help
            if error.code == "unknown-name":
                cause = cause.replace("there is no parameter", "it has no field")
                known = suggest(cause.split("`")[1], [*claim.fields, NUMBER])
                help = f"give its role or group a `hostname` of its own, or else {known}"
            message = f"the template cannot name {claim.owner.path}: {cause}"
            self._problems.add(error.code, message, claim.at, help)
            return None

    def _number(self, claims: Sequence[_Claim], pins: Collection[str]) -> None:
        """Names that are otherwise equal count together. A number that was given is never given again."""
        series: dict[str, list[_Claim]] = defaultdict(list)
        for claim in sorted(claims, key=lambda claim: natural(claim.owner.path)):
            if (stem := self._filled(claim)) is not None:
                series[stem].append(claim)
        sources = self._ledger.sources() if series else []
        stored = [gathered(holders, _NUMBERS) for holders in sources]
        lasts = [gathered(holders, _LAST) for holders in sources]
        for stem, members in series.items():
            numbers = dict(_kept(members, stored))
            last = max([0, *numbers.values(), *(stored_number(each.get(stem, "0")) for each in lasts)])
            for claim in members:
                if claim not in numbers:
                    numbers[claim] = last = self._next(claim, last, pins)
                claim.fields[NUMBER] = numbers[claim]
                self._ledger.table(claim.owner.holder, _NUMBERS)[f"{claim.owner.path}#"] = str(numbers[claim])
            self._ledger.table(members[0].owner.holder, _LAST)[stem] = str(last)

    def _next(self, claim: _Claim, last: int, pins: Collection[str]) -> int:
        """Passes over the numbers whose names are pinned to others."""
        for number in range(last + 1, last + len(pins) + 2):
            claim.fields[NUMBER] = number
            if self._filled(claim) not in pins:
                break
        return number


def _kept(claims: Sequence[_Claim], stored: Sequence[Mapping[str, str]]) -> Iterator[tuple[_Claim, int]]:
    taken: set[int] = set()
    waiting = dict.fromkeys(claims)
    for table in stored:
        for claim in list(waiting):
            if (text := table.get(f"{claim.owner.path}#")) and (number := stored_number(text)) not in taken:
                taken.add(number)
                del waiting[claim]
                yield claim, number
