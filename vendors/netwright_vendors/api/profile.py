"""What the twin, the lab and the exports need to know about a platform, beyond its capabilities."""

from collections.abc import Callable, Mapping

from netwright_compiler.base.frozen import Frozen
from netwright_vendors.api.platform import Config

Patterns = tuple[str, ...]
"""Regular expressions, each for a whole line of config or a whole message that Batfish warns of."""
Trial = Callable[[Config], tuple[Config, Config] | None]


class Topic:
    """What a report lists as not modelled when Batfish warns of a harmless line."""

    IPV6 = "IPv6"
    PORTS = "port speeds, breakouts and FEC"
    ROCE = "RoCE"
    MANAGEMENT = "management access and services"
    TENANTS = "tenants' VRFs, EVPN and bonds"
    BORDERS = "graceful restart, and what external peers are sent"
    LARGE = "large communities"
    TIE_BREAK = "which of several equal paths is passed on"


class BatfishDialect(Frozen):
    """Batfish drops a line that it cannot parse and carries on, so any warning not listed here is a fault."""

    format: str  # as Batfish reports it
    files: Callable[[str, Config], dict[str, str]]  # a snapshot's files, from a hostname and its config
    harmless: Mapping[str, Patterns]  # by subject: right on the switch, and of no bearing on IPv4 routes
    # Batfish cannot route by these. Their lines pass on a switch that uses them, and no route is computed.
    unnumbered: Patterns = ()
    confederation: Patterns = ()
    breaks_ties_alike: bool = False  # Batfish picks the same best path as the switch does
    removes_and_adds_communities: bool = True  # Batfish follows a policy term that does both
    reads_acls: bool = True


class ImageSetup(Frozen):
    """What a platform's page asks of the operator before the first rollout."""

    purpose: str  # completes "the switch could not be ..."
    script: str  # runs as root
    stdin: str


class LabImage(Frozen):
    """How containerlab runs the vendor's own image. The facts are from its manual, under `kinds`."""

    kind: str
    password: str  # the image's published default
    api_port: int
    own_sections: tuple[str, ...]  # how the image is reached; left as it boots
    max_cage: int = 0  # the number of ports, which have no breakouts; not used with `interface`
    interface: Callable[[str], str] | None = None  # the container's name for a port; by default, ethCAGE
    ssh_port: int = 0  # where the driver needs it beside the API
    environment: Mapping[str, str] = {}
    lacks: frozenset[str] = frozenset()  # optional features that the image cannot run
    setup: Callable[[Config], ImageSetup] | None = None  # for a booted image, from its bootstrap config


class Profile(Frozen):
    """A platform holds this as `profile`. One that has none gets the defaults."""

    counts_confederation_segment: bool = False  # in the length of an AS path, against RFC 5065
    keeps_static_routes: bool = False  # when their next hops' interfaces are down, so the traffic is dropped
    saves_on_commit: bool = False  # it boots what was last committed
    # Its stretched VLANs are one VLAN-aware bundle, which cannot share a VLAN with a VLAN-based switch.
    bundles_vlans: bool = False
    # Its load balancing sends frames to a MAC address that only a neighbor with the same setting accepts.
    balances_in_pairs: bool = False
    ansible_network_os: str = ""
    nornir_platform: str = ""  # by default, the platform's own name
    batfish: BatfishDialect | None = None  # without one, Batfish reads the config of a stand-in
    image: LabImage | None = None  # without one, the lab always runs a stand-in
    # For `netwright qualify`: a running config with a harmless edit, and with a line that the switch refuses.
    trial: Trial | None = None
    # From the release that is stated and the one that runs: why the switch cannot take its config, if so.
    release_fault: Callable[[str, str], str] | None = None


def labelled(comment: str, vendor: str) -> Callable[[str, Config], dict[str, str]]:
    """`BatfishDialect.files` for a config that Batfish reads as it is, once it is told the vendor."""
    label = f"{comment}RANCID-CONTENT-TYPE: {vendor}\n"
    return lambda name, config: {f"configs/{name}": label + "".join(config.values())}


def appending(file: str, harmless: str, bad: str = "bogus line\n") -> Trial:
    """`Profile.trial` for a text file."""

    def trial(running: Config) -> tuple[Config, Config] | None:
        if file not in running:
            return None
        return adding(running, file, harmless), adding(running, file, harmless + bad)

    return trial


def adding(config: Config, file: str, text: str) -> dict[str, str]:
    body = config[file].rstrip("\n")
    if body.endswith("\nend"):
        return {**config, file: f"{body.removesuffix('end')}{text}end\n"}
    return {**config, file: f"{body}\n{text}"}
