"""What has been handed out, keyed by identity. One compile's result is the next one's input."""

from collections.abc import Iterator, Mapping

import msgspec

from netwright_compiler.base.errors import BadInput
from netwright_compiler.base.frozen import Frozen
from netwright_compiler.intent import reader

VERSION = 1

Tables = dict[str, dict[str, str]]
"""One holder's values: table (`ports`, `links4`, `asn`) to key to value."""

Part = dict[str, Tables]
"""One block's share: each of its switches by name, and the block itself as ""."""


class Allocations(Frozen):
    version: int
    blocks: dict[str, Part]  # by the block's path

    def encode(self) -> bytes:
        return msgspec.json.encode(self, order="deterministic")

    @classmethod
    def decode(cls, data: bytes | str, name: str = "the allocations") -> "Allocations":
        data = reader.decode(name, data) if isinstance(data, bytes) else data
        try:
            version = msgspec.json.decode(data, type=_Header).version
            if version == VERSION:
                return msgspec.json.decode(data, type=cls)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise damaged(f"{name} cannot be read: {error}") from None
        raise BadInput(
            "bad-allocations",
            f"{name} has format {version}, and this release reads format {VERSION}",
            help="use the release of Netwright that wrote it, or a later one",
        )

    def holders(self) -> Iterator[tuple[str, Tables]]:
        """Switches by path, and blocks by path with a slash at the end."""
        for block, part in self.blocks.items():
            for name, tables in part.items():
                yield (f"{block}/{name}" if block or not name else name), tables

    @classmethod
    def of(cls, holders: Mapping[str, Tables]) -> "Allocations":
        blocks: dict[str, Part] = {}
        for holder, tables in holders.items():
            if filled := {name: table for name, table in tables.items() if table}:
                block, _, name = holder.rpartition("/")
                blocks.setdefault(block, {})[name] = filled
        return cls(VERSION, blocks)


class _Header(msgspec.Struct):
    version: int


def stored_number(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 40):
        raise damaged(f"the allocations hold {text[:60]!r} where a number belongs")
    return int(text)


def damaged(message: str) -> BadInput:
    return BadInput(
        "bad-allocations", message, help="give the allocations.json of an earlier compile, unedited"
    )
