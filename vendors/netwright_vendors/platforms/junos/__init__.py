"""Juniper Junos OS Evolved."""

import re
from collections.abc import Collection, Iterator, Sequence

from netwright_compiler.gsc import Gsc, Hardware, Port
from netwright_vendors.api.device import Device, Endpoint
from netwright_vendors.api.platform import Config
from netwright_vendors.api.survey import Survey
from netwright_vendors.formats.text.platform import CandidatePlatform
from netwright_vendors.formats.text.tree import Tree
from netwright_vendors.platforms.junos import notation, parse, render
from netwright_vendors.platforms.junos.dialect import DIALECT
from netwright_vendors.platforms.junos.ports import disabled, port_name
from netwright_vendors.platforms.junos.profile import CAPABILITIES, PROFILE
from netwright_vendors.platforms.junos.render import management
from netwright_vendors.platforms.junos.syntax import GRAMMAR

_ADDRESS = re.compile(r"interfaces (\S+) unit \d+ family inet6? (?:address ([^/\s]+)|(dhcp))")
_GUARD = re.compile(rf"interfaces {management.PORT} unit 0 family \S+ filter input {management.FILTER}[46]")
_FILTER = re.compile(rf"firewall family \S+ filter {management.FILTER}[46] (.*)")
_ALLOWED = re.compile(r"term allowed from source-address (\S+)")
_NO_SOURCE = re.compile(r"term allowed then accept|term (?:logins|snmp|rest) .*")
_MANAGEMENT_PORTS = ("re0:mgmt", "re1:mgmt", "em", "fxp", "me0", "vme")


class Junos(CandidatePlatform):
    name = "junos"
    capabilities = CAPABILITIES
    profile = PROFILE
    file = "junos.conf"
    comment = "#"
    dialect = DIALECT
    grammar = GRAMMAR
    own_sections = ("version", "system root-authentication", "system license")
    _main_table = staticmethod(parse.main_table)
    parse = staticmethod(notation.parse)
    write = staticmethod(notation.write)

    def port_name(self, hardware: Hardware, port: Port) -> str:
        return port_name(hardware, port)

    def render(self, gsc: Gsc) -> Config:
        snippets = self._snippets(gsc)
        return {self.file: notation.write(render.whole(gsc, self.parse(snippets))) + snippets}

    def shut_ports(self, config: Config, ports: Collection[str], unmanaged: Sequence[str]) -> frozenset[str]:
        return disabled(self._ours(config, unmanaged), ports)

    def survey(self, config: Config) -> Survey:
        return parse.survey(self._tree(config))

    def allowed_sources(self, config: Config) -> Sequence[str]:
        lines = list(DIALECT.respell(self._tree(config)))
        rules = [found[1] for line in lines if (found := _FILTER.fullmatch(line))]
        sources = [_ALLOWED.fullmatch(rule) for rule in rules if not _NO_SOURCE.fullmatch(rule)]
        if not any(map(_GUARD.fullmatch, lines)) or not all(sources):
            return ()
        return [source[1] for source in sources if source]

    def management_vrf(self, config: Config) -> str:
        return management.INSTANCE if "management-instance" in self._tree(config).get("system", {}) else ""

    def connect(self, endpoint: Endpoint) -> Device:
        from netwright_vendors.platforms.junos.driver import JunosDevice

        return JunosDevice(endpoint, self)

    def _snippet_errors(self, text: str) -> Iterator[str]:
        if re.search(r"(?m)^\s*(?:set|delete|deactivate) [^;{]*$", text):
            yield "write it with braces, as `show configuration` prints it, and not as commands"
        elif re.search(r"(?m)^\s*(?:replace|delete):", text):
            yield "`replace:` and `delete:` mean nothing in a whole config"
        else:
            yield from notation.faults(text)

    def _access(self, config: Tree, address: str) -> dict[str, set[str]]:
        lines = parse.in_force(config)
        held = [
            (found[1], found[2] or found[3])
            for line in lines
            if (found := _ADDRESS.match(line)) and f"interfaces {found[1]} disable" not in lines
        ]
        serving = {each for each in held if each[1] == address}
        serving = serving or {each for each in held if each[0].startswith(_MANAGEMENT_PORTS)}
        table = "routing-instances mgmt_junos " if "system management-instance" in lines else ""

        def found_by(pattern: str) -> set[str]:
            return {found[1] for line in lines if (found := re.match(pattern, line))}

        hops = found_by(rf"{table}routing-options (?:rib \S+ )?static route \S+ next-hop (.*)")
        if not table and all(port.startswith(_MANAGEMENT_PORTS) for port, _ in serving):
            hops = parse.off_the_fabric("\n".join(lines), hops)
        return {
            "address": {f"{port} {value}" for port, value in serving},
            "netconf": found_by(r"system services (netconf) ssh"),
            "ssh": found_by(r"system services (?:netconf )?(ssh)"),
            "gateway": {"on"} if hops else set(),
            "login": found_by(r"system login user (\S+) authentication ")
            | found_by(r"system (authentication-order) .*(?:tacplus|radius)")
            | found_by(r"system services ssh (root-login) allow"),
        }


PLATFORM = Junos()
