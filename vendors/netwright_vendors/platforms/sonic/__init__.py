"""SONiC, with routing in FRR's own config."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from netwright_compiler.gsc import Gsc, Snippet
from netwright_vendors.api.accepted import range_check
from netwright_vendors.api.device import Device, Endpoint
from netwright_vendors.api.platform import Config
from netwright_vendors.formats.linux import canonical as host
from netwright_vendors.formats.structured import snippets
from netwright_vendors.formats.structured.platform import StructuredPlatform
from netwright_vendors.platforms.frr import render as frr
from netwright_vendors.platforms.frr.check import check_routing
from netwright_vendors.platforms.sonic import canonical, check, parse, render
from netwright_vendors.platforms.sonic.profile import CAPABILITIES, PROFILE
from netwright_vendors.platforms.sonic.render import tenants
from netwright_vendors.platforms.sonic.render.interfaces import interface_names, port_name
from netwright_vendors.platforms.sonic.switch import tables


class Sonic(StructuredPlatform):
    name = "sonic"
    capabilities = CAPABILITIES
    profile = PROFILE
    formats: ClassVar = {tables.FILE: canonical.CONFIG_DB, "frr.conf": canonical.FRR_CONF}
    other_files = host.FORMAT
    keeps_management = staticmethod(parse.keeps_management)
    shut_ports = staticmethod(parse.shut_ports)
    shared_table = staticmethod(parse.shared_table)
    allowed_sources = staticmethod(parse.allowed_sources)
    survey = staticmethod(parse.survey)
    port_name = staticmethod(port_name)

    def render(self, gsc: Gsc) -> Config:
        for snippet in gsc.snippets:
            if snippet.file in ("", tables.FILE):
                _refuse_image_tables(snippet)
        names = interface_names(gsc)
        database = render.config_db(gsc, names)
        routes = frr.routing(gsc, names, "Vlan{}", tenants.vrf_name) + tenants.last_resorts(gsc)
        return snippets.applied({tables.FILE: database, "frr.conf": routes}, gsc.snippets, tables.FILE)

    def check_all(self, configs: Mapping[str, Config]) -> Mapping[str, Sequence[str]]:
        found = check_routing({switch: config.get("frr.conf", "") for switch, config in configs.items()})
        return {switch: [*check.faults(config), *found[switch]] for switch, config in configs.items()}

    def connect(self, endpoint: Endpoint) -> Device:
        from netwright_vendors.formats.structured.device import TenantAgentDevice
        from netwright_vendors.onbox.client import Agent

        return TenantAgentDevice(Agent(endpoint, "netwright_vendors.platforms.sonic.switch.image"), self)


@range_check
def _refuse_image_tables(snippet: Snippet) -> None:
    for table in snippets.document(snippet):
        if tables.is_image(table):
            raise snippets.belongs_to_image(snippet, f"the table {table}", "SONiC")


PLATFORM = Sonic()
