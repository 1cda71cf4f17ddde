"""Where a plan starts from: what each switch was read to run, and the operator's word on the odd ones."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from msgspec.structs import replace

from netwright_compiler import gsc as gsc_codec
from netwright_compiler.diagnostics import suggest
from netwright_compiler.errors import BadInput
from netwright_compiler.gsc import Gsc
from netwright_compiler.listing import some
from netwright_controller.changes.snapshot import Snapshot
from netwright_controller.rollout.configs import Configs
from netwright_controller.rollout.inspection import Finding, inspect, on_record
from netwright_controller.rollout.observing import if_able
from netwright_controller.rollout.proposal import Decisions, Refusal
from netwright_controller.rollout.standings import Standing, Version, add_part
from netwright_controller.rollout.switches import Switches
from netwright_twin.sim.fleet import blank
from netwright_vendors import secrets
from netwright_vendors.platform import Config, Impact

_EXCERPT = 8  # lines of a diff in a refusal


@dataclass(repr=False)
class Origin:
    decisions: Decisions  # with patterns resolved to names
    standings: dict[str, Standing] = field(default_factory=dict)
    rewrite: dict[str, Impact] = field(default_factory=dict)  # written even if their GSC stays the same
    foreign: dict[str, Config] = field(default_factory=dict)  # configs that Netwright did not write
    edits: dict[str, Impact] = field(default_factory=dict)  # of undoing each hand edit that is to stand


def matching(patterns: Collection[str], names: Collection[str]) -> tuple[str, ...]:
    found: set[str] = set()
    for pattern in (part.strip().lower() for each in patterns for part in each.split(",")):
        matched = [name for name in names if fnmatchcase(name, pattern.replace("/", "-"))]
        if not matched:
            raise BadInput("unknown-switch", f"no switch matches {pattern!r}", help=suggest(pattern, names))
        found.update(matched)
    return tuple(sorted(found))


def resolve(decisions: Decisions, names: Collection[str]) -> Decisions:
    """A quarantine wins over a pattern that also covers the switch, so `--repair '*'` can go with one."""
    quarantine = matching(decisions.quarantine, names)
    repair, adopt = (
        tuple(name for name in matching(patterns, names) if name not in quarantine)
        for patterns in (decisions.repair, decisions.adopt)
    )
    if both := sorted({*repair} & {*adopt}):
        raise BadInput("usage", f"{some(both)} cannot be both repaired and adopted")
    return Decisions(repair, adopt, quarantine, decisions.emergency)


class Reconciler:
    def __init__(
        self, switches: Switches, configs: Configs, snapshot: Snapshot, decisions: Decisions
    ) -> None:
        self._switches = switches
        self._site = switches.site
        self._configs = configs
        self._snapshot = snapshot
        self._origin = Origin(decisions)
        self._named = {*decisions.repair, *decisions.adopt}
        self._repair = set(decisions.repair)
        self._obstacles: dict[str, list[str]] = {}

    def origin(self, names: Collection[str], record: Mapping[str, Standing]) -> Origin:
        """Raises `Refusal` unless every switch runs what is on record, or has been decided on."""
        origin = self._origin
        out = {name for name, each in record.items() if each.quarantined and name not in self._named}
        out.update(origin.decisions.quarantine)
        found = inspect(
            self._switches, {name: on_record(record.get(name)) for name in names if name not in out}
        )
        for name in names:
            if name in out:
                standing = record.get(name) or self._blank(name, Finding())
                origin.standings[name] = replace(standing, quarantined=True)
            elif placed := self._place(name, record.get(name), found[name]):
                origin.standings[name] = placed
        if self._obstacles:
            raise self._refusal()
        return origin

    def _place(self, name: str, standing: Standing | None, found: Finding) -> Standing | None:
        if found.error:
            return self._object("unreachable", found.error)
        if found.pending:
            return self._object("commit-pending", f"{name}: the commit {found.pending} is pending")
        if found.blank:
            # A lab that was started anew has lost nothing that anyone wrote.
            if (
                standing
                and standing.kind != "blank"
                and name not in self._named
                and not self._site.target.grows
            ):
                return self._object("split", f"{name} has lost its config")
            return self._blank(name, found)
        if standing is None or (standing.kind in ("blank", "adopted") and found.match is None):
            return self._foreign(name, found)
        if found.match is None:
            if name not in self._named:
                return self._object("split", f"{name} runs a config that is not on record")
            edited = Version(standing.runs.gsc, *self._measure(found, standing.runs.gsc))
            return self._edited(name, replace(edited, change=standing.runs.change), found)
        version = replace(on_record(standing)[found.match], fingerprint=found.fingerprint)
        if found.match and name not in self._named and not self._origin.decisions.emergency:
            step = f", {version.step}" if version.step else ""
            return self._object("split", f"{name} is on change {version.change}{step}")
        if version.config:
            self._follow_renderer(name, version)
            return Standing(version, previous=None if found.match else standing.previous)
        if standing.kind == "adopted":
            return self._as_ours(name, found) or self._adopted(name, version, found)
        return self._edited(name, version, found)

    def _blank(self, name: str, found: Finding) -> Standing:
        gsc = self._keep(blank(self._switches.gsc(name)))
        return Standing(Version(gsc, found.digest, found.fingerprint), "blank")

    def _foreign(self, name: str, found: Finding) -> Standing | None:
        assert found.config is not None
        gsc = self._switches.gsc(name)
        if ours := self._as_ours(name, found):
            return ours
        version = Version(self._keep(gsc), found.digest, found.fingerprint)
        if name not in self._named:
            diff = self._configs.diff(gsc, found.config, self._configs.digest(gsc, version.gsc))
            removed = [line for line in diff.text.splitlines() if line.lstrip().startswith("-")]
            lines = "".join(f"\n    {line}" for line in removed[:_EXCERPT])
            return self._object(
                "not-adopted", f"{name} has other config, and would lose {diff.removed} lines{lines}"
            )
        # One that has learned no route carries no traffic, whatever its config.
        if self._switches.ask(name, lambda device: if_able(device.routes, "routes", set())) == {}:
            version = replace(version, gsc=self._keep(blank(gsc)))
        return self._adopted(name, version, found)

    def _as_ours(self, name: str, found: Finding) -> Standing | None:
        """For a switch that runs the change's config already, down to its secrets."""
        assert found.config is not None
        gsc, switches = self._switches.gsc(name), self._switches
        digest = self._keep(gsc)
        artifact = self._configs.digest(gsc, digest)
        wanted = switches.measure(secrets.resolve(self._configs.load(artifact), switches.secret), gsc)
        if wanted != switches.measure(found.config, gsc):
            return None
        return Standing(Version(digest, *wanted, artifact, self._snapshot.number))

    def _adopted(self, name: str, version: Version, found: Finding) -> Standing:
        self._origin.rewrite[name] = self._undoing(name, self._switches.gsc(name), found)
        return Standing(version, "adopted")

    def _edited(self, name: str, version: Version, found: Finding) -> Standing:
        impact = self._undoing(name, self._site.gscs[version.gsc], found)
        (self._origin.rewrite if name in self._repair else self._origin.edits)[name] = impact
        return Standing(version, "edited")

    def _undoing(self, name: str, gsc: Gsc, found: Finding) -> Impact:
        assert found.config is not None
        self._origin.foreign[name] = found.config
        diff = self._configs.diff(gsc, found.config, self._configs.digest(gsc, gsc_codec.digest(gsc)))
        # With no line to show for the difference, it lies in a secret.
        return diff.impact or Impact.SESSION_RESET

    def _follow_renderer(self, name: str, version: Version) -> None:
        """A later renderer may make other text of the same GSC."""
        if self._snapshot.gscs.digests.get(name) != version.gsc:
            return
        gsc, configs = self._site.gscs[version.gsc], self._configs
        artifact = configs.digest(gsc, version.gsc)
        if artifact != version.config:
            new, platform = configs.load(artifact), self._switches.platform(name)
            if self._switches.measure(new, gsc)[0] != version.digest:
                self._origin.rewrite[name] = platform.diff(configs.load(version.config), new).impact

    def _measure(self, found: Finding, gsc: str) -> tuple[str, str]:
        assert found.config is not None
        return self._switches.measure(found.config, self._site.gscs[gsc])

    def _keep(self, gsc: Gsc) -> str:
        digest = add_part(gsc_codec.encode(gsc), self._configs.parts)
        self._site.gscs[digest] = gsc
        return digest

    def _object(self, code: str, reason: str) -> Standing | None:
        self._obstacles.setdefault(code, []).append(reason)
        return None

    def _refusal(self) -> Refusal:
        advice = {
            "unreachable": "mend the access, or route around a dead switch with --quarantine SWITCH",
            "commit-pending": "wait until whoever made it has confirmed it, or its timer has fired",
            "split": "`netwright drift` shows how; name each switch with --repair (overwrite it), "
            "--adopt (start from what it runs) or --quarantine (route around it)",
            "not-adopted": "`netwright plan` with --adopt SWITCH shows all that would go; "
            "roll out with the same option to agree",
        }
        codes = [code for code in advice if code in self._obstacles]
        reasons = "".join(f"\n  {some(self._obstacles[code], chr(10) + '  ')}" for code in codes)
        message = f"not every switch of {self._site.name} is known to run what is on record:{reasons}"
        return Refusal(codes[0], message, help="; ".join(advice[code] for code in codes))
