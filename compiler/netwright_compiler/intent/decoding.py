"""From the tree of a file to typed sections, guided by the sections' own annotations."""

import dataclasses
import types
import typing
from collections.abc import Collection, Sequence
from dataclasses import MISSING, dataclass, field
from functools import cache
from typing import Annotated, Any, ClassVar, Literal, TypeVar, dataclass_transform

from netwright_compiler.base.diagnostics import Problems, suggest
from netwright_compiler.base.frozen import Frozen
from netwright_compiler.base.sources import Location
from netwright_compiler.intent.expressions import Scope
from netwright_compiler.intent.reader import Node
from netwright_compiler.intent.values import Count, Kind, Misread, Spans

T = TypeVar("T", bound=Frozen)
NOWHERE = Node({}, Location("", 1))
_BAD: Any = object()
_NOT_MODELLED = {"mlag", "vpc", "ospf", "isis", "mpls"}
# Words that people try, and how an intent says the same.
_SAID_OTHERWISE = dict.fromkeys(
    ("evpn", "vxlan", "vtep", "vrf", "vrfs"), "declare `tenants` at the top level"
)
_SAID_OTHERWISE |= dict.fromkeys(("lag", "lacp"), "give the hosts' `attach` entry `bond: true`")


@dataclass_transform(frozen_default=True, kw_only_default=True, eq_default=False)
@dataclass(frozen=True, kw_only=True, eq=False)
class Section:
    """A mapping with fixed keys. A trailing underscore keeps a key clear of Python's own words."""

    shorthand: ClassVar[str] = ""  # the key that a value in place of the mapping stands for
    node: Node = field(default_factory=lambda: NOWHERE)
    given: tuple[str, ...] = ()  # the fields that the intent wrote

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True, eq=False)(cls)

    @property
    def at(self) -> Location:
        return self.node.at

    def where(self, key: str, item: int | str | None = None) -> Location:
        """The place of a key's value, or of one item in it."""
        node = self.node.get(key.rstrip("_"))
        if node is None:
            return self.at
        if isinstance(item, int) and item < len(node.items()):
            return node.items()[item].at
        return next((at for name, at in node.keys.items() if name.lower() == item), node.at)

    def misread(self, *keys: str) -> bool:
        """Whether one of these is written and was refused, so that what follows from it is not known."""
        nodes = (self.node.get(key) for key in keys if key not in self.given)
        return any(node and (not node.blank or node.value == "") for node in nodes)

    def traced(self, key: str) -> Location:
        """As `where`, but a lone `$name` leads on to the parameter's value."""
        node = self.node.get(key.rstrip("_"))
        return (node and node.origin) or self.where(key)

    def to_struct(self, struct: type[T], **others: Any) -> T:
        """A struct of the GSC. Unless `others` gives a field, it takes the value of the key of that name."""
        names = (name for name in struct.__struct_fields__ if name not in others and hasattr(self, name))
        return struct(**{name: getattr(self, name) for name in names}, **others)

    def check_name(self, key: str, kind: str, known: Collection[str], problems: Problems) -> None:
        """Reports the key's value, if it has one that is not among the `known` names of this `kind`."""
        if (name := getattr(self, key)) and name not in known:
            problems.unknown(kind, name, known, self.where(key))

    def check_names(self, key: str, kind: str, known: Collection[str], problems: Problems) -> None:
        names = getattr(self, key) or ()
        for index, name in enumerate(names):
            if name not in known:
                problems.unknown(
                    kind, name, known, self.where(key, name if isinstance(names, dict) else index)
                )

    def check_one_of(self, keys: Sequence[str], problems: Problems) -> bool:
        count = sum(key in self.given for key in keys)
        if not count and any((node := self.node.get(key)) and node.items() for key in keys):
            return False  # The key is there, and its own error has been reported.
        if count != 1:
            message = f"the entry takes exactly one of {', '.join(keys)}, and has {count}"
            problems.add("missing-key" if not count else "bad-value", message, self.at, "give it just one")
        return count == 1


class Keys(Section):
    """Keys that a feature adds to a shared section, which takes them as a base class."""


S = TypeVar("S", bound=Section)


def overlaid(base: S, top: Section) -> S:
    """`base`, with those of its keys that `top` wrote, and with the place of `top`."""
    changes = {name: getattr(top, name) for name in top.given if hasattr(base, name)}
    if "management" in changes:
        changes["management"] = overlaid(getattr(base, "management"), changes["management"])  # noqa: B009
    written = {name.rstrip("_"): top.node.get(name.rstrip("_")) or top.node for name in changes}
    node = Node({**base.node.entries(), **written}, top.at, {**base.node.keys, **top.node.keys})
    return dataclasses.replace(base, node=node, given=tuple({*base.given, *changes}), **changes)


def key(doc: str, default: Any = MISSING) -> Any:
    """A section's field. `doc` reaches the JSON Schema and the reference."""
    if default == {}:
        return field(default_factory=dict, metadata={"doc": doc})
    return field(default=default, metadata={"doc": doc})


@dataclass(frozen=True)
class Key:
    field: str
    hint: Any
    doc: str
    default: Any  # MISSING when the key is required


@cache
def keys_of(section: type) -> dict[str, Key]:
    keys = {}
    for each in dataclasses.fields(section):
        if "doc" in each.metadata:
            default = each.default if each.default_factory is MISSING else {}
            keys[each.name.rstrip("_")] = Key(each.name, each.type, each.metadata["doc"], default)
    return keys


def without_none(hint: Any) -> Any:
    if typing.get_origin(hint) in (typing.Union, types.UnionType):
        return next(option for option in typing.get_args(hint) if option is not types.NoneType)
    return hint


@dataclass(frozen=True)
class Members:
    """The indices of a group's members: `4` stands for 1 to 4, and `[1-3, 7]` for just those."""

    spans: tuple[range, ...]

    def __len__(self) -> int:
        return sum(map(len, self.spans))

    def indices(self) -> list[int]:
        return sorted({index for span in self.spans for index in span})


class Decoder:
    """Reports every error to `problems` and reads on, so its result is whole only if there were none."""

    def __init__(self, scope: Scope, problems: Problems) -> None:
        self._scope = scope
        self._problems = problems

    def section(self, node: Node, section: type[S]) -> S | None:
        value = self._read(node, section, "the file")
        return None if value is _BAD else value

    def _read(self, node: Node, hint: Any, what: str) -> Any:
        hint = without_none(hint)
        if hint is Node:
            return node
        origin, arguments = typing.get_origin(hint), typing.get_args(hint)
        try:
            if not (origin is Annotated and arguments[1].verbatim):
                node = self._scope.expand(node)
        except Misread as error:
            return self._refuse(error.code, str(error), node, error.help)
        if origin is Annotated:
            return self._plain(node, arguments[1], what)
        if origin is Literal:
            return self._choice(node, arguments, what)
        if origin is tuple:
            return self._list(node, arguments, what)
        if origin is dict:
            return self._mapping(node, arguments, what)
        if hint is Members:
            return self._members(node, what)
        return self._section(node, hint, what)

    def _refuse(self, code: str, message: str, node: Node, help: str) -> Any:
        self._problems.add(code, message, node.at, help)
        return _BAD

    def _not_a_mapping(self, node: Node, what: str) -> Any:
        help = "write `key: value` pairs, with a space after each colon"
        return self._refuse("bad-value", f"{what} takes a mapping, not {_shape(node)}", node, help)

    def _plain(self, node: Node, kind: Kind, what: str) -> Any:
        example = f"write it like {kind.example}"
        if not isinstance(node.value, str) or node.empty:
            return self._refuse("bad-value", f"{what} takes {kind.noun}, not {_shape(node)}", node, example)
        text = node.value if kind.verbatim else node.value.strip()
        try:
            value = kind.parse(text)
        except Misread as error:
            return self._refuse(error.code, f"{what} is `{text[:80]}`: {error}", node, error.help or example)
        except ValueError:
            return self._refuse("bad-value", f"{what} takes {kind.noun}, not `{text[:80]}`", node, example)
        if flaw := kind.flaw(value):
            message = f"{what} is `{text[:80]}`: {flaw}"
            self._problems.add_unless_excused("bad-value", message, node.at, flaw.help)
        return value

    def _choice(self, node: Node, choices: tuple[str, ...], what: str) -> Any:
        word = node.value.strip().lower() if isinstance(node.value, str) else _shape(node)
        if word in choices:
            return word
        code = "not-modelled" if word in _NOT_MODELLED else "bad-value"
        return self._refuse(
            code, f"{what} cannot be `{word[:80]}`", node, "choose from " + ", ".join(choices)
        )

    def _list(self, node: Node, hints: tuple[Any, ...], what: str) -> Any:
        items = node.items()
        if hints[-1] is not ... and len(items) != len(hints):
            message = f"{what} takes {len(hints)} values, and has {len(items)}"
            return self._refuse("bad-value", message, node, "write them as [first, second]")
        values = tuple(self._read(item, hints[0], what) for item in items)
        return _BAD if any(value is _BAD for value in values) else values

    def _mapping(self, node: Node, hints: tuple[Any, ...], what: str) -> Any:
        if not isinstance(node.value, dict):
            return self._not_a_mapping(node, what)
        found: dict[Any, Any] = {}
        lines: dict[Any, int] = {}
        for name, child in node.value.items():
            written = Node(name, node.keys[name], quoted=True)
            read = self._read(written, hints[0], f"a key of {what}")
            value = self._read(_headed(child, written.at), hints[1], f"`{name[:80]}`")
            if read in lines:
                message = f"the key `{read}` is on line {lines[read]} and again on line {written.at.line}"
                self._refuse("duplicate-key", message, written, "merge the two into one")
            elif read is not _BAD and value is not _BAD:
                found[read], lines[read] = value, written.at.line
            else:
                self._problems.unreadable.add(name.lower())
        return found

    def _members(self, node: Node, what: str) -> Any:
        if isinstance(node.value, str):
            count = self._read(node, Count, what)
            return count if count is _BAD else Members((range(1, count + 1),))
        lists = self._list(node, (Spans, ...), what)
        return lists if lists is _BAD else Members(tuple(span for spans in lists for span in spans))

    def _section(self, node: Node, section: Any, what: str) -> Any:
        if not isinstance(node.value, dict):
            if section.shorthand:
                node = Node({section.shorthand: node}, node.at, {section.shorthand: node.at})
            elif not node.blank:
                return self._not_a_mapping(node, what)
        keys = keys_of(section)
        values: dict[str, Any] = {}
        misspelt = False
        for name, child in node.entries().items():
            if name not in keys:
                misspelt |= not name.startswith("x-")
                self._unknown(name, keys, node.keys[name])
            elif keys[name].default is MISSING or not child.blank or _needs_value(keys[name].hint, child):
                values[keys[name].field] = self._read(
                    _headed(child, node.keys[name]), keys[name].hint, f"`{name}`"
                )
        missing = [
            name for name, each in keys.items() if each.default is MISSING and each.field not in values
        ]
        if missing:
            if not misspelt:
                listed = ", ".join(f"`{name}`" for name in missing)
                self._refuse("missing-key", f"{what} lacks {listed}", node, f"add {listed}")
            return _BAD
        good = {name: value for name, value in values.items() if value is not _BAD}
        if any(each.default is MISSING and each.field not in good for each in keys.values()):
            return _BAD
        return section(node=self._with_origins(node), given=tuple(good), **good)

    def _with_origins(self, node: Node) -> Node:
        """A copy, because one kind of block is read with several sets of parameters."""
        traced = {
            name: dataclasses.replace(child, origin=origin)
            for name, child in node.entries().items()
            if (origin := self._scope.origin(child))
        }
        return dataclasses.replace(node, value=node.entries() | traced) if traced else node

    def _unknown(self, name: str, keys: dict[str, Key], at: Location) -> None:
        if name.lower() in _NOT_MODELLED:
            help = "remove it; a snippet can carry native config, which the twin does not check"
            if name.lower() in ("mlag", "vpc"):
                help = "bond hosts to a pair of leaves by EVPN multihoming: `bond: true` in their `attach`"
            self._problems.add("not-modelled", f"the GSC cannot express `{name}`", at, help)
        elif not name.startswith("x-"):
            help = "put a space after the colon" if ":" in name else suggest(name, keys)
            if name == "announce":
                help = "`announce` is a setting of switches: put it in their role, or under `overrides`"
            elif name in _SAID_OTHERWISE:
                help = _SAID_OTHERWISE[name]
            elif "with" in keys and (help.startswith("choose from") or name.removesuffix("s") in keys):
                help = f"a block's parameter goes under `with`; otherwise {help}"
            self._problems.add("unknown-key", f"`{name[:80]}` is not a key here", at, help)


def _headed(node: Node, key: Location) -> Node:
    """YAML starts an indented mapping at its first entry, which is not to blame for what the whole lacks."""
    return dataclasses.replace(node, at=key) if node.entries() and node.at.line > key.line else node


def _needs_value(hint: Any, node: Node) -> bool:
    """`state:` with nothing after it is a slip, where an empty section or an explicit null is not."""
    return node.value == "" and typing.get_origin(without_none(hint)) in (Annotated, Literal)


def _shape(node: Node) -> str:
    if isinstance(node.value, str):
        return "an empty value" if node.empty else f"`{node.value[:80]}`"
    return "a list" if isinstance(node.value, list) else "a mapping"
