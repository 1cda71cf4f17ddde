"""The difference between two changes at four levels: intent, model, GSC and native text."""

import difflib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, Literal

from msgspec.structs import replace

from netwright_compiler import gsc
from netwright_compiler.bundle import Bundle
from netwright_compiler.gsc import Frozen, Gsc
from netwright_compiler.model import Model
from netwright_controller.changes import model_parts
from netwright_controller.changes.events import ChangeRejected, Roots
from netwright_controller.changes.ledger import Changes
from netwright_controller.changes.snapshot import decode_config, read_bundle
from netwright_controller.history import fields
from netwright_controller.store import Store, trees
from netwright_controller.store.trees import Pair
from netwright_vendors import registry
from netwright_vendors.platform import Config, Impact

Level = Literal["intent", "model", "gsc", "native"]
LEVELS: tuple[Level, ...] = ("intent", "model", "gsc", "native")
Action = Literal["added", "removed", "changed"]


class FileDiff(Frozen, omit_defaults=False):
    file: str  # or `--set`, or `drains`
    text: str


class ModelDiff(Frozen, omit_defaults=False):
    action: Action
    kind: str  # network, block, switch, link, attachment or prefix
    name: str
    details: tuple[str, ...] = ()


class SwitchDiff(Frozen, omit_defaults=False):
    """What is the same for all of `switches`."""

    switches: tuple[str, ...]
    action: Action
    text: str
    impact: str | None = None  # of changed native text: hitless, session-reset, link-flap or reload


class Diff(Frozen, omit_defaults=False):
    """A level is None when it was not asked for, or when a side was rejected and so built nothing."""

    old: int
    new: int
    intent: tuple[FileDiff, ...] | None
    model: tuple[ModelDiff, ...] | None
    gsc: tuple[SwitchDiff, ...] | None
    native: tuple[SwitchDiff, ...] | None


def diff(
    store: Store,
    new: int,
    old: int | None = None,
    *,
    levels: Collection[Level] = LEVELS,
    switches: Collection[str] | None = None,
) -> Diff:
    """From `old`, which is the parent unless given. It reads only the artifacts that differ."""
    changes = Changes(store)
    old = changes.event(new).parent if old is None else old
    intent = tuple(_intent(changes, old, new)) if "intent" in levels else None
    if any(isinstance(changes.event(number), ChangeRejected) for number in (old, new) if number):
        return Diff(old, new, intent, None, None, None)
    before, after = (changes.snapshot(number).roots for number in (old, new))
    return Diff(
        old,
        new,
        intent,
        tuple(_model(store, before, after, switches)) if "model" in levels else None,
        _grouped(_gscs(store, before, after, switches)) if "gsc" in levels else None,
        _grouped(_native(store, before, after, switches)) if "native" in levels else None,
    )


def touched(store: Store, before: Roots, after: Roots) -> dict[str, Action]:
    """The switches whose native config differs."""
    changed = trees.diff(store, before.configs, after.configs)
    return {name: _action(*pair) for name, pair in _by_switch(changed, None).items()}


def _intent(changes: Changes, old: int, new: int) -> Iterator[FileDiff]:
    def texts(number: int) -> tuple[Bundle, dict[str, str]]:
        bundle = read_bundle(changes.store, changes.event(number).bundle if number else "")
        return bundle, {**bundle.files, "--set": "".join(f"{k}={v}\n" for k, v in bundle.params.items())}

    (_, before), (bundle, after) = texts(old), texts(new)
    if not bundle.files:
        return
    if not old:
        after = {**bundle.own_files(), "--set": after["--set"]}
    if changes.change(new).state == "accepted":
        for side, number in ((before, old), (after, new)):
            drains = changes.change(number).drains if number else ()
            side["drains"] = "".join(f"{d.switch}{d.port and ':' + d.port} {d.level}\n" for d in drains)
    for name in before | after:
        if text := unified(before.get(name, ""), after.get(name, "")):
            yield FileDiff(name, text)


def unified(old: str, new: str) -> str:
    lines = difflib.unified_diff(old.splitlines(), new.splitlines(), lineterm="", n=2)
    return "".join(f"{line}\n" for line in list(lines)[2:])


def _model(store: Store, old: Roots, new: Roots, only: Collection[str] | None) -> Iterator[ModelDiff]:
    changed = trees.diff(store, old.model, new.model)
    found = store.get_many(digest for pair in changed.values() for digest in pair if digest)
    before: dict[tuple[str, str], Any] = {}
    after: dict[tuple[str, str], Any] = {}
    for path, pair in changed.items():
        for side, digest in zip((before, after), pair, strict=True):
            for kind, name, switches, value in _entities(path, found[digest]) if digest else ():
                if only is None or any(switch in only for switch in switches):
                    side[kind, name] = value
    kinds = ("network", "block", "switch", "selections", "link", "attachment", "prefix")
    for key in sorted(before | after, key=lambda key: kinds.index(key[0])):
        was, now = before.get(key), after.get(key)
        if key[0] == "selections":
            if was is not None and now is not None and was != now:
                yield ModelDiff(
                    "changed", "switch", key[1], tuple(fields.differences(was, now, "selected by"))
                )
        elif was is None or now is None:
            yield ModelDiff(_action(was, now), *key)
        elif was != now:
            yield ModelDiff("changed", *key, tuple(fields.differences(was, now)))


def _entities(path: str, data: bytes) -> Iterator[tuple[str, str, tuple[str, ...], Any]]:
    """Kind, name, the switches concerned, and value."""
    if path == model_parts.REST:
        rest: Model = model_parts.with_selections(
            model_parts.decode_rest(data), lambda s: replace(s, text=model_parts.selection_text(s.text))
        )
        yield "network", rest.network, (), rest
    elif not model_parts.is_switch(path):
        block = model_parts.decode_block(data)
        yield "block", block.path or "/", (), block
    else:
        part = model_parts.decode_switch(data)
        name = part.switch.name
        yield "switch", name, (name,), part.switch
        yield "selections", name, (name,), tuple(map(model_parts.selection_text, part.selections))
        for link in part.links:
            yield "link", f"{link.a}:{link.a_port} - {link.b}:{link.b_port}", (link.a, link.b), link
        for cable in part.attachments:
            yield "attachment", f"{name}:{cable.port} - {cable.peer}:{cable.peer_port}", (name,), cable
        for prefix in part.prefixes:
            yield "prefix", f"{prefix.prefix} ({prefix.kind}) on {name}", (name,), prefix


def _gscs(store: Store, old: Roots, new: Roots, only: Collection[str] | None) -> Iterator[SwitchDiff]:
    for name, pair in _by_switch(trees.diff(store, old.gscs, new.gscs), only).items():
        was, now = (gsc.decode(store.get(digest)) if digest else None for digest in pair)
        if was and now:
            text = "".join(f"{line}\n" for line in fields.differences(was, now)) or "~ order of entries\n"
        else:
            whole = was or now
            assert whole is not None
            text = f"{'+' if now else '-'} {whole.role} on {whole.platform}, {len(whole.ports)} ports\n"
        yield SwitchDiff((name,), _action(was, now), text)


def _native(store: Store, old: Roots, new: Roots, only: Collection[str] | None) -> Iterator[SwitchDiff]:
    changed = _by_switch(trees.diff(store, old.configs, new.configs), only)
    gscs = [
        {model_parts.name_of(path): digest for path, digest in trees.read(store, roots.gscs).items()}
        for roots in (old, new)
        if changed
    ]
    for name, pair in changed.items():
        was, now = (decode_config(store.get(digest)) if digest else None for digest in pair)
        if was is None or now is None:
            yield SwitchDiff((name,), _action(was, now), _files(was or {}, now or {}))
            continue
        before, after = (gsc.decode(store.get(side[name])) for side in gscs)
        text, impact = _replaced(before, was, after, now)
        yield SwitchDiff((name,), "changed", text, impact.name.lower().replace("_", "-"))


def _replaced(before: Gsc, was: Config, after: Gsc, now: Config) -> tuple[str, Impact]:
    if before.platform != after.platform:
        return _files(was, now), Impact.RELOAD
    found = registry.platform(after.platform).diff(was, now, after.unmanaged)
    # A platform passes over comments and masks secrets. A reviewer must still see that these moved.
    return (found.text.rstrip("\n") + "\n" if found.text else _files(was, now)), found.impact


def _files(old: Config, new: Config) -> str:
    texts = {name: unified(old.get(name, ""), new.get(name, "")) for name in sorted({*old, *new})}
    return "".join(f"=== {name}\n{text}" for name, text in texts.items() if text)


def _by_switch(changed: Mapping[str, Pair], only: Collection[str] | None) -> dict[str, Pair]:
    return {
        name: pair for name, pair in model_parts.by_switch(changed).items() if only is None or name in only
    }


def _grouped(diffs: Iterable[SwitchDiff]) -> tuple[SwitchDiff, ...]:
    groups: dict[SwitchDiff, list[str]] = defaultdict(list)
    for each in diffs:
        groups[replace(each, switches=())] += each.switches
    return tuple(replace(shared, switches=tuple(names)) for shared, names in groups.items())


def _action(was: object, now: object) -> Action:
    return "added" if was is None else "removed" if now is None else "changed"
