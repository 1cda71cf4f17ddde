"""Finds the intent entry behind a line of native config, by the names and addresses that the line holds.

This knows no platform's grammar: whatever a line is about, it or a line that encloses it has to name.
"""

import re
from collections.abc import Iterator, Sequence

from netwright_compiler.gsc import Gsc
from netwright_compiler.sources import Location, Sources
from netwright_controller.history.lines import enclosing
from netwright_vendors import registry

_WORD = re.compile(r"[\w.:/-]+")


class Origins:
    def __init__(self, gsc: Gsc, sources: Sources) -> None:
        self._sources = sources
        self._switch = sources.switch(gsc.name)
        self._terms = {policy.name: {term.name for term in policy.terms} for policy in gsc.policies}
        self._named = {word: at for word, at in _named(gsc, sources) if word and at}
        snippets = sources.feature(gsc.name, "snippets")
        self._snippets = {
            line.strip(): snippets
            for snippet in gsc.snippets
            for line in snippet.text.splitlines()
            if any(character.isalnum() for character in line)
        }

    def of(self, lines: Sequence[str], index: int) -> Location | None:
        """Failing anything closer, the entry that creates the switch."""
        if found := self._snippets.get(lines[index].strip()):
            return found
        chain = [*enclosing(lines, index), index]
        words = [word for at in chain for word in _WORD.findall(lines[at])]
        for word in words:
            # Renderers and drains add an ending to a name, as in `pod-out-v6`.
            name = word if word in self._named else word.rpartition("-")[0]
            if name in self._terms:
                return self._term(name, [*words, *_WORD.findall(" ".join(_below(lines, chain[0])))])
            if name in self._named:
                return self._named[name]
        return self._switch

    def _term(self, policy: str, words: Sequence[str]) -> Location | None:
        term = next((word for word in words if word in self._terms[policy] and word != policy), "")
        return self._sources.term(policy, term) or self._named.get(policy)


def _below(lines: Sequence[str], index: int) -> list[str]:
    """The line after a heading, where some platforms put a term's name."""
    return [line for line in lines[index + 1 : index + 2] if line.startswith(" ")]


def _named(gsc: Gsc, sources: Sources) -> Iterator[tuple[str, Location | None]]:
    name, management = gsc.name, gsc.management
    values = {
        "ntp": management.ntp,
        "dns": (*management.dns, management.domain),
        "syslog": management.syslog,
        "management-acl": management.allow,
        "users": [user.name for user in management.users],
        "roce": [gsc.roce.name] if gsc.roce else [],
    }
    for feature, words in values.items():
        yield from ((word, sources.feature(name, feature)) for word in words)
    yield from ((server.address, sources.feature(name, server.protocol)) for server in management.aaa)

    platform = registry.platform(gsc.platform)
    cables = {port.name: sources.link(name, port.peer) or sources.switch(name) for port in gsc.ports}
    for port in gsc.ports:
        for word in (platform.port_name(gsc.hardware, port), *port.addresses):
            yield word, cables[port.name]
    if gsc.bgp:
        yield from ((neighbor.address, cables[neighbor.port]) for neighbor in gsc.bgp.neighbors)
        yield from ((group.name, sources.role(gsc.role)) for group in gsc.bgp.groups)
    for policy in gsc.policies:
        yield policy.name, sources.policy(policy.name) or sources.role(gsc.role)
        for term in policy.terms:
            at = sources.term(policy.name, term.name) or sources.role(gsc.role)
            yield from ((listed, at) for listed in (term.prefixes, term.communities, term.as_paths))
