"""Completes and checks each switch model, whichever way the intent describes its cages."""

from collections.abc import Mapping
from dataclasses import replace

from netwright_compiler.base import limits
from netwright_compiler.base.diagnostics import Problems
from netwright_compiler.base.listing import counted
from netwright_compiler.intent.decoding import keys_of
from netwright_compiler.intent.device_types import read_device_type
from netwright_compiler.intent.hardware import CageGroup, Cages, HardwareModel
from netwright_compiler.intent.inputs import parse, resolve

_USUAL_LANES = 4  # of a model that is written without `groups`, and names no connector


class Models:
    """Takes the files' models in the order of reading, as a model may be `like` an earlier one."""

    def __init__(self, files: Mapping[str, str], problems: Problems) -> None:
        self._files = files
        self._problems = problems
        self._known: dict[str, HardwareModel] = {}

    def completed(self, models: Mapping[str, HardwareModel]) -> dict[str, HardwareModel]:
        """Leaves out a model that has errors."""
        found = {}
        for name, written in models.items():
            before = self._problems.count()
            misread = written.misread(*keys_of(HardwareModel))
            if not misread and (model := self._completed(name, written)):
                self._check(name, model)
                if self._problems.count() == before:
                    found[name] = self._known[name] = model
            if name not in found:
                self._problems.unreadable.add(name)
        return found

    def _completed(self, name: str, model: HardwareModel) -> HardwareModel | None:
        own = {key: getattr(model, key) for key in model.given}
        of_cages = {key: own.pop(key) for key in keys_of(Cages) if key in own}
        ways = [key for key in ("like", "device_type") if key in own]
        if len(ways) > 1 or (model.groups and of_cages):
            one, other = ways if len(ways) > 1 else ("groups", next(iter(of_cages)))
            help = "keep one" if len(ways) > 1 else f"move `{other}` into one of the groups"
            self._problems.add(
                "bad-value", f"`{name}` has both `{one}` and `{other}`", model.where(other), help
            )
            return None
        if not ways:
            if not model.connector:
                of_cages.setdefault("lanes", _USUAL_LANES)
            groups = model.groups or (CageGroup(node=model.node, given=model.given, **of_cages),)
            return replace(model, groups=groups)
        if not (base := self._base(model)):
            return None
        if of_cages:
            fastest = max(base.groups, key=lambda group: max(group.speeds))
            changed = replace(fastest, node=model.node, given=model.given, **of_cages)
            own["groups"] = tuple(changed if group is fastest else group for group in base.groups)
        return replace(base, node=model.node, **own)

    def _base(self, model: HardwareModel) -> HardwareModel | None:
        if model.like:
            model.check_name("like", "earlier hardware model", self._known, self._problems)
            return self._known.get(model.like)
        file = resolve(model.node.child("device_type"))
        if file not in self._files:
            help = "give its path as plain text, and load the intent again"
            self._problems.stop("missing-file", f"the inputs lack {file}", model.where("device_type"), help)
        return read_device_type(parse(file, self._files[file], self._problems), self._problems)

    def _check(self, name: str, model: HardwareModel) -> None:
        if not model.groups:
            help = "list its cages in `groups`, or remove the key"
            self._problems.add("bad-value", f"`{name}` has no cages", model.where("groups"), help)
        elif model.groups[0].side:
            help = "list the main cages first, without `side`"
            self._problems.add("bad-value", f"`{name}` starts with side ports", model.groups[0].at, help)
        for earlier, group in zip(model.groups, model.groups[1:], strict=False):
            if earlier.side and not group.side:
                help = "list the side ports last"
                self._problems.add("bad-value", f"`{name}` has cages after its side ports", group.at, help)
        if sum(group.count for group in model.groups) > limits.CAGES:
            self._problems.add(
                "limit", f"`{name}` has over {limits.CAGES:,} cages", model.at, "check `cages`"
            )
        for group in model.groups:
            if missing := [f"`{key}`" for key in ("cages", "speeds") if not getattr(group, key)]:
                if not group.misread("cages", "speeds"):
                    listed = ", ".join(missing)
                    self._problems.add("missing-key", f"`{name}` lacks {listed}", group.at, f"add {listed}")
            else:
                self._check_breakouts(name, group)
                self._check_names(name, group)

    def _check_breakouts(self, name: str, group: CageGroup) -> None:
        if group.side and group.breakouts:
            message = f"`{name}` breaks out a side port"
            self._problems.add("bad-value", message, group.where("breakouts"), "remove `breakouts` or `side`")
        for index, (count, speed) in enumerate(group.breakouts):
            if count > group.lane_count:
                message = f"`{name}` has the breakout {count}x{speed}G, and a cage has only "
                message += counted(group.lane_count, "lane")
                help = "check `breakouts` and `lanes`"
                self._problems.add("bad-value", message, group.where("breakouts", index), help)
        for (count, speed), lanes in group.breakout_lanes.items():
            if (count, speed) not in group.breakouts or count * lanes > group.lane_count:
                message = f"`{name}` has no breakout {count}x{speed}G with {lanes} lanes for each port"
                help = "check `breakouts`, `breakout_lanes` and `lanes`"
                self._problems.add("bad-value", message, group.where("breakout_lanes"), help)

    def _check_names(self, name: str, group: CageGroup) -> None:
        for platform, names in group.names.items():
            span, steps = names.last - names.first, group.count - 1
            if (span < steps or span % steps) if steps else span:
                message = f"the {platform} names of `{name}` run from {names.first} to {names.last}, "
                message += f"which does not count {counted(group.count, 'cage')} in equal steps"
                help = "put the first and the last cage's number in the brackets"
                if "names" not in group.given:
                    help = "they come from the model that it starts from: give it `names` of its own, "
                    help += "or `names: {}` for the usual ones"
                self._problems.add("bad-value", message, group.where("names", platform.lower()), help)
