"""NVIDIA Cumulus Linux 5, through NVUE."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import ClassVar

from netwright_compiler.gsc import Gsc, Hardware, Management, Port
from netwright_vendors.api.device import Device, Endpoint
from netwright_vendors.api.platform import Config
from netwright_vendors.api.secrets import MASK
from netwright_vendors.api.survey import Survey
from netwright_vendors.formats.structured.platform import Classifier, Masked, StatementPlatform
from netwright_vendors.platforms.cumulus import canonical, check, notation, parse, render
from netwright_vendors.platforms.cumulus.impacts import NvueClassifier
from netwright_vendors.platforms.cumulus.notation import FILE
from netwright_vendors.platforms.cumulus.profile import CAPABILITIES, PROFILE
from netwright_vendors.platforms.cumulus.render.names import port_name
from netwright_vendors.platforms.cumulus.tree import Tree, at, merged, sections, split


class Cumulus(StatementPlatform):
    name = "cumulus"
    capabilities = CAPABILITIES
    profile = PROFILE
    file: ClassVar = FILE
    secret_form = staticmethod(canonical.secret_form)

    def port_name(self, hardware: Hardware, port: Port) -> str:
        return port_name(hardware, port)

    def render(self, gsc: Gsc) -> Config:
        return {FILE: notation.write(render.whole(gsc))}

    def bootstrap(self, gsc: Gsc) -> Config:
        full = gsc.management
        reach = Management(full.addresses, full.gateways, full.vrf, full.allow, full.users)
        bare = Gsc(gsc.name, gsc.role, gsc.platform, gsc.hardware, management=reach, release=gsc.release)
        return self.render(bare)

    def check(self, config: Config) -> Sequence[str]:
        return check.faults(config.get(FILE, ""))

    def secret_values(self, config: Config) -> Sequence[str]:
        return canonical.secret_values(canonical.managed(config.get(FILE, "")))

    def carry_over(self, running: Config, new: Config, unmanaged: Sequence[str]) -> Config:
        document, entries = notation.read(new[FILE]), sections(unmanaged)
        ours, theirs = split(document.tree, entries)[0], split(_tree(running), entries)[1]
        # One setting of every interface, as in `interface * sflow`, must not bring back one that has gone.
        gone = at(theirs, "interface").keys() - at(document.tree, "interface").keys()
        parts = [("interface", name) for name in gone if "type" not in theirs["interface"][name]]
        return {FILE: notation.write(document._replace(tree=merged(ours, split(theirs, parts)[0])))}

    def keeps_management(self, running: Config, new: Config, address: str) -> bool:
        before, after = (parse.access(_tree(config), address) for config in (running, new))
        # A leased address may be the one that the new config states.
        if before["address"] == {"eth0 dhcp"} and f"eth0 {address}" in after["address"]:
            return True
        return all(values & after[need] for need, values in before.items() if values)

    def allowed_sources(self, config: Config) -> Sequence[str]:
        return parse.allowed_sources(_tree(config))

    def masked(self, text: str) -> str:
        """`text`, such as the switch's own error, without the secrets that it shows encrypted."""
        return re.sub(r"\$nvsec\$\w+", MASK, text)

    def shut_ports(self, config: Config, ports: Collection[str], unmanaged: Sequence[str]) -> frozenset[str]:
        return parse.shut_ports(_tree(config), ports, unmanaged)

    def survey(self, config: Config) -> Survey:
        return parse.survey(_tree(config))

    def connect(self, endpoint: Endpoint) -> Device:
        from netwright_vendors.platforms.cumulus.driver import CumulusDevice

        return CumulusDevice(endpoint, self)

    def _statements(self, config: Config, files: Iterable[str], unmanaged: Sequence[str]) -> Masked:
        return canonical.statements(config.get(FILE, ""), tuple(unmanaged))

    def _classifier(self, file: str, old: Masked, new: Masked, running: Mapping[str, str]) -> Classifier:
        return NvueClassifier(old, new, running)


def _tree(config: Config) -> Tree:
    return notation.read(config.get(FILE, "")).tree


PLATFORM = Cumulus()
