"""Cisco NX-OS on the Nexus 9000."""

import re
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from netwright_compiler.gsc import Gsc, Hardware, Port
from netwright_vendors.api.device import Device, Endpoint
from netwright_vendors.api.platform import Config, ConfigDiff, Impact
from netwright_vendors.api.survey import Survey
from netwright_vendors.formats.text import indented, tree
from netwright_vendors.formats.text.platform import TextPlatform
from netwright_vendors.formats.text.routemaps import IP
from netwright_vendors.formats.text.tree import Tree
from netwright_vendors.onbox import outlines
from netwright_vendors.platforms.nxos import render, replacement
from netwright_vendors.platforms.nxos.dialect import DIALECT
from netwright_vendors.platforms.nxos.ports import as_rendered, defaults_of, is_shut, one_by_one, unfolded
from netwright_vendors.platforms.nxos.profile import CAPABILITIES, PROFILE
from netwright_vendors.platforms.nxos.render import interfaces, management
from netwright_vendors.platforms.nxos.syntax import GRAMMAR


class Nxos(TextPlatform):
    name = "nxos"
    capabilities = CAPABILITIES
    profile = PROFILE
    file = "nxos.cfg"
    comment = "!"
    dialect = DIALECT
    grammar = GRAMMAR
    own_sections = (
        *("version", "boot", "vdc", "copp profile", "rmon event", "license"),
        "snmp-server user",  # NX-OS derives one from each login user
        "ssh key",  # a host key cannot change while SSH is on
    )
    _snippet_errors = staticmethod(indented.snippet_errors)
    _unfolded = staticmethod(unfolded)

    def port_name(self, hardware: Hardware, port: Port) -> str:
        return interfaces.port_name(hardware, port)

    def render(self, gsc: Gsc) -> Config:
        snippets = self._snippets(gsc)
        return {self.file: render.whole(gsc, self.parse(snippets)) + snippets}

    def parse(self, text: str) -> Tree:
        return one_by_one(tree.parse_indented(text))

    def write(self, config: Tree) -> str:
        return outlines.text(config, "  ")

    def diff(self, old: Config, new: Config, unmanaged: Sequence[str] = ()) -> ConfigDiff:
        """A loopback's address can change unnoticed, unless it is the one that tunnels end on."""
        found = super().diff(old, new, unmanaged)
        if found.impact < Impact.LINK_FLAP and "interface loopback0" in found.text:
            before, after = self._tree(old), self._tree(new)
            if "interface nve1" in before and _tunnel_source(before) != _tunnel_source(after):
                return replace(found, impact=Impact.LINK_FLAP)
        return found

    def carry_over(self, running: Config, new: Config, unmanaged: Sequence[str]) -> Config:
        """An SNMP user goes with its login user, which it would otherwise bring back."""
        merged = self._tree(super().carry_over(running, new, unmanaged))
        gone = replacement.users(self._tree(running)) - replacement.users(merged)
        kept = tree.split(merged, [["snmp-server", "user", name] for name in gone])[0]
        in_order = {line: kept[line] for line in self._tree(new) if line in kept}
        return {self.file: self.write(in_order | kept)}

    def shut_ports(self, config: Config, ports: Collection[str], unmanaged: Sequence[str]) -> frozenset[str]:
        parsed = self._tree(config)
        return frozenset(port for port in ports if is_shut(f"interface {port}", parsed, unmanaged))

    def survey(self, config: Config) -> Survey:
        return indented.survey(self._tree(config))

    def allowed_sources(self, config: Config) -> Sequence[str]:
        parsed, names = self._tree(config), management.ACL
        if f"ip access-group {names[4]} in" not in parsed.get("interface mgmt0", {}):
            return ()
        four, six = (parsed.get(f"{ip} access-list {names[family]}", {}) for family, ip in IP.items())
        return indented.permitted({4: four, 6: six}, r"permit ip(?:v6)? (\S+) any")

    def connect(self, endpoint: Endpoint) -> Device:
        from netwright_vendors.platforms.nxos.driver import NxosDevice

        return NxosDevice(endpoint, self)

    def _tree(self, config: Config) -> Tree:
        text = config.get(self.file, "")
        parsed = self.parse(text)
        return as_rendered(parsed, defaults_of(text, parsed))

    def _access(self, config: Tree, address: str) -> dict[str, set[str]]:
        serving = indented.serving_interfaces(config, address, "interface mgmt")
        vrfs = {vrf for vrf, _ in serving}
        limited = {line.split()[-1] for line in config if line.startswith("nxapi use-vrf ")}
        answers = "feature nxapi" in config and "no nxapi https" not in config and vrfs & (limited or vrfs)
        tables = [config if vrf == "default" else config.get(f"vrf context {vrf}", {}) for vrf in vrfs]
        return {
            "address": {value.partition("/")[0] for _, value in serving},
            "api": {"on"} if answers else set(),
            "port": {line for line in config if line.startswith("nxapi https port ")}
            or {"nxapi https port 443"},
            "files": {"on"} if "feature scp-server" in config and "no feature ssh" not in config else set(),
            "gateway": {
                "on" for table in tables for line in table if re.match(r"ip(v6)? route \S+ (?!Null0)", line)
            },
            "login": indented.logins(config),
        }


def _tunnel_source(config: Tree) -> set[str]:
    return {line for line in config.get("interface loopback0", {}) if re.match("ip(v6)? address ", line)}


PLATFORM = Nxos()
