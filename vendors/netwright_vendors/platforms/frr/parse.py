"""The AS number and the addresses of a running FRR switch."""

import re

from netwright_vendors.api.platform import Config
from netwright_vendors.api.survey import Naming, Survey, gather
from netwright_vendors.formats.linux.switch.syntax import interfaces
from netwright_vendors.onbox import outlines
from netwright_vendors.platforms.frr.switch import syntax


def survey(config: Config) -> Survey:
    """Of the default VRF."""
    addresses = [
        (header.split()[1], address)
        for header, stanza in interfaces(config.get("interfaces", "")).items()
        if not (outlines.values(stanza, "vrf") or outlines.values(stanza, "vrf-table"))
        for address in outlines.values(stanza, "address")
    ]
    return gather(asn(config), addresses, discards(config), Naming("lo", "eth0", r"vlan\d+"))


def asn(config: Config) -> str:
    """That of the default VRF."""
    found = outlines.values(syntax.frr_conf(config.get("frr.conf", "")), "router bgp")
    return next((each for each in found if " " not in each), "")


def discards(config: Config) -> list[str]:
    return re.findall(
        r"(?m)^ip(?:v6)? route (\S+/\d+) (?:blackhole|Null0|reject)", config.get("frr.conf", "")
    )
