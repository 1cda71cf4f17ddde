"""FRR on Linux."""

import re
from typing import ClassVar

from netwright_compiler.gsc import Gsc, Hardware, Port
from netwright_vendors.api.device import Device, Endpoint
from netwright_vendors.api.platform import Config
from netwright_vendors.formats.cage_names import Naming
from netwright_vendors.formats.linux import canonical as host
from netwright_vendors.formats.linux.names import interface_names
from netwright_vendors.formats.linux.render import host_files
from netwright_vendors.formats.structured import snippets
from netwright_vendors.formats.structured.platform import StructuredPlatform
from netwright_vendors.platforms.frr import canonical, check, parse, render
from netwright_vendors.platforms.frr.profile import CAPABILITIES, PROFILE

# When a link fails, the kernel takes it out of every next-hop group. zebra 8.4 keeps an unused group for
# three minutes, and takes it into use again without that link. SONiC's image has this line already.
_ZEBRA = "zebra nexthop-group keep 1\n!\n"
_NAMING = Naming("frr", r"swp(\d+)", lambda _, cage: f"swp{cage}")
_NAMED_PORT = re.compile(r"^\s*(?:interface|neighbor) +(swp\d+(?:s\d+)?)\b", re.MULTILINE)


class Frr(StructuredPlatform):
    name = "frr"
    capabilities = CAPABILITIES
    profile = PROFILE
    formats: ClassVar = {"frr.conf": canonical.FRR_CONF}
    other_files = host.FORMAT
    keeps_management = staticmethod(host.keeps_management)
    shut_ports = staticmethod(host.shut_ports)
    shared_table = staticmethod(host.shared_table)
    allowed_sources = staticmethod(host.allowed_sources)
    survey = staticmethod(parse.survey)
    check_all = staticmethod(check.check_all)

    def port_name(self, hardware: Hardware, port: Port) -> str:
        cage = _NAMING.name(hardware, port.cage, port.speed)
        return f"{cage}s{port.lane - 1}" if port.lane else cage

    def render(self, gsc: Gsc) -> Config:
        names = interface_names(gsc, {port.name: self.port_name(gsc.hardware, port) for port in gsc.ports})
        files = {"frr.conf": render.routing(gsc, names, "vlan{}") + _ZEBRA, **host_files(gsc, names)}
        # A port without a stanza is shut, and one that the operator configures in FRR must not be.
        theirs = [*gsc.unmanaged, *(each.text for each in gsc.snippets if each.file in ("", "frr.conf"))]
        for port in sorted(set(_NAMED_PORT.findall("\n".join(theirs))).difference(names.values())):
            files["interfaces"] += f"\nauto {port}\niface {port}\n"
        return snippets.applied(files, gsc.snippets, "frr.conf")

    def connect(self, endpoint: Endpoint) -> Device:
        from netwright_vendors.platforms.frr.driver import FrrDevice

        return FrrDevice(endpoint)


BACKEND = "netwright_vendors.platforms.frr.switch.linux"
PLATFORM = Frr()


def agent_archive() -> bytes:
    """A Python program for the switch itself, with the commands `load FOLDER`, `save` and `boot`."""
    from netwright_vendors.onbox.archive import build

    return build(BACKEND)
