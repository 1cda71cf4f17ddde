"""The line of the intent nearest to what a platform refuses, where `Sources` has no entry for it."""

from collections.abc import Mapping

from netwright_compiler.gsc import Gsc, Port
from netwright_compiler.sources import Location, Sources


def setting(gsc: Gsc, sources: Sources) -> Location | None:
    """The switch's override, or else its role. `defaults` and `params` are not recorded."""
    return sources.entries.get(f"switch:{gsc.name}") or sources.role(gsc.role)


def mtu(gsc: Gsc, gscs: Mapping[str, Gsc], sources: Sources) -> Location | None:
    """Of the largest MTU. One that a switch's other ports lack comes from the link or the RoCE profile."""
    largest = max((port.mtu for port in gsc.ports), default=0)
    ports = [port for port in gsc.ports if port.mtu == largest]
    if _stands_out(largest, gsc) and ports == [port for port in gsc.ports if port.lossless]:
        return sources.feature(gsc.name, "roce")
    for port in ports:
        if _is_the_links_own(port, gsc, gscs) and (at := sources.link(gsc.name, port.peer)):
            return at
    return setting(gsc, sources)


def name(word: str, gsc: Gsc, sources: Sources) -> Location | None:
    """A policy's definition. A list's is not recorded, so the first term that uses it stands in."""
    for policy in gsc.policies:
        if policy.name == word:
            return sources.policy(word)
    for policy in gsc.policies:
        for term in policy.terms:
            if word in (term.prefixes, term.communities, term.as_paths):
                return sources.term(policy.name, term.name)
    return None


def _is_the_links_own(port: Port, gsc: Gsc, gscs: Mapping[str, Gsc]) -> bool:
    far = gscs.get(port.peer)
    return far is not None and (_stands_out(port.mtu, gsc) or _stands_out(port.mtu, far))


def _stands_out(size: int, gsc: Gsc) -> bool:
    return any(port.mtu < size for port in gsc.ports)
