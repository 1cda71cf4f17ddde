"""The model cut into one part a switch and one a block, so that a change stores only those it touched."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from netwright_compiler.base.frozen import Frozen
from netwright_compiler.model import Attachment, Block, Host, Link, Model, Prefix, Selection, Switch
from netwright_controller.store.trees import Pair

# No hostname starts with a dot.
REST = ".model"
_BLOCK = ".block"
T = TypeVar("T")


class SwitchPart(Frozen):
    switch: Switch
    links: tuple[Link, ...] = ()  # those whose `a` end it is
    attachments: tuple[Attachment, ...] = ()
    prefixes: tuple[Prefix, ...] = ()
    selections: tuple[str, ...] = ()  # labels of those that hold it
    hosts: tuple[Host, ...] = ()  # those of whose switches it has the first name


_encode = msgspec.json.Encoder(order="deterministic").encode
decode_switch = msgspec.json.Decoder(SwitchPart).decode
decode_block = msgspec.json.Decoder(Block).decode
decode_rest = msgspec.json.Decoder(Model).decode


def path_in(block: str, name: str) -> str:
    return f"{block}/{name}" if block else name


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def is_switch(path: str) -> bool:
    return not name_of(path).startswith(".")


def by_switch(changed: Mapping[str, Pair]) -> dict[str, Pair]:
    """A tree's diff by hostname. A switch that moved to another block under its name is one, not two."""
    merged: dict[str, Pair] = {}
    for path, (was, now) in changed.items():
        other = merged.get(name_of(path), (None, None))
        merged[name_of(path)] = was or other[0], now or other[1]
    return {name: (was, now) for name, (was, now) in merged.items() if was != now}


def split(model: Model) -> Iterator[tuple[str, bytes]]:
    labels: dict[Selection, str] = {}
    spellings: dict[str, int] = defaultdict(int)
    member_of: dict[str, list[str]] = defaultdict(list)

    def label(selection: Selection) -> Selection:
        """Members are stored with the switches, or a new rack would rewrite the list of all racks."""
        if selection not in labels:
            spellings[selection.text] += 1
            labels[selection] = f"{spellings[selection.text]}:{selection.text}"
            for name in selection.switches:
                member_of[name].append(labels[selection])
        return Selection(labels[selection], ())

    rest = replace(model, blocks=(), switches=(), links=(), attachments=(), prefixes=(), hosts=())
    yield REST, _encode(with_selections(rest, label))
    for block in model.blocks:
        yield path_in(block.path, _BLOCK), _encode(block)

    links = _grouped(model.links, lambda link: link.a)
    attachments = _grouped(model.attachments, lambda attachment: attachment.switch)
    prefixes = _grouped(model.prefixes, lambda prefix: prefix.switch)
    homes: dict[str, str] = {}
    for cable in model.attachments if model.hosts else ():
        homes[cable.peer] = min(cable.switch, homes.get(cable.peer, cable.switch))
    hosts = _grouped(model.hosts, lambda host: homes[host.name])
    for switch in model.switches:
        name = switch.name
        part = SwitchPart(
            switch,
            tuple(links[name]),
            tuple(attachments[name]),
            tuple(prefixes[name]),
            tuple(sorted(member_of[name])),
            tuple(hosts[name]),
        )
        yield path_in(switch.block, name), _encode(part)


def join(parts: Mapping[str, bytes]) -> Model:
    """The model that was split, with blocks and switches in the order of `parts`."""
    switches = [decode_switch(data) for path, data in parts.items() if is_switch(path)]
    blocks = [decode_block(data) for path, data in parts.items() if name_of(path) == _BLOCK]
    members: dict[str, list[str]] = defaultdict(list)
    for part in switches:
        for label in part.selections:
            members[label].append(part.switch.name)

    def resolve(labelled: Selection) -> Selection:
        return Selection(selection_text(labelled.text), tuple(members[labelled.text]))

    return replace(
        with_selections(decode_rest(parts[REST]), resolve),
        blocks=tuple(sorted(blocks, key=lambda block: (block.path != "", block.path.count("/")))),
        switches=tuple(part.switch for part in switches),
        links=tuple(link for part in switches for link in part.links),
        attachments=tuple(attachment for part in switches for attachment in part.attachments),
        prefixes=tuple(prefix for part in switches for prefix in part.prefixes),
        hosts=tuple(host for part in switches for host in part.hosts),
    )


def selection_text(label: str) -> str:
    return label.partition(":")[2]


def with_selections(model: Model, convert: Callable[[Selection], Selection]) -> Model:
    requirements = (
        replace(each, sources=convert(each.sources), targets=convert(each.targets))
        for each in model.requirements
    )
    return replace(model, requirements=tuple(requirements), apart=tuple(map(convert, model.apart)))


def _grouped(items: tuple[T, ...], key: Callable[[T], str]) -> dict[str, list[T]]:
    groups: dict[str, list[T]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups
