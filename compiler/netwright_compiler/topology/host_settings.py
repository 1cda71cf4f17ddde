"""Lays the entries of the top-level `hosts` over the hosts that they select."""

from netwright_compiler.base.diagnostics import Problems
from netwright_compiler.intent.decoding import overlaid
from netwright_compiler.intent.intent import Intent
from netwright_compiler.topology.hosts import Hosts
from netwright_compiler.topology.parts import Server, Topology
from netwright_compiler.topology.selectors import specificity


def apply_host_settings(intent: Intent, topology: Topology, problems: Problems, *, named: bool) -> None:
    """Runs twice: for the templates, and once the hosts are `named`, when an entry may select by name."""
    if not intent.document.hosts:
        return
    hosts, entries = Hosts(topology, problems), []
    for text, entry in intent.document.hosts.items():
        at = intent.places["hosts", text]
        known = all(hosts.knows(part.strip(), topology.root) for part in text.split("|"))
        if named or known or entry.hostname:
            paths = dict.fromkeys(link.path for link in hosts.select(text, at))
            entries.append((text, entry, [topology.servers[path] for path in paths]))

    def order(text: str, servers: list[Server]) -> tuple[bool, tuple[int, int]]:
        return len(servers) == 1 and text in (servers[0].path, servers[0].name), specificity(text)

    for text, entry, servers in sorted(entries, key=lambda each: order(each[0], each[2])):
        if entry.name and len(servers) > 1:
            message = f"`name` belongs to one host, and `{text}` selects {len(servers)}"
            help = f"name one host, such as {servers[0].path}, or give these a `hostname` template"
            problems.add("bad-pin", message, entry.where("name"), help)
            continue
        shared = {each: overlaid(each, entry) for each in {server.settings for server in servers}}
        for server in servers:
            if entry.name and server.settings.name not in ("", entry.name):
                message = f"`name` of {server.path} is pinned to two values"
                help = f"keep this one, or the one at {server.settings.where('name')}"
                problems.add("bad-pin", message, entry.where("name"), help)
            server.settings = shared[server.settings]
            if entry.name:
                server.rename(entry.name)
    problems.check()
