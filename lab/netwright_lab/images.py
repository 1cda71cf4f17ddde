"""Vendors' own images, which containerlab can run in place of FRR stand-ins."""

import re
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from netwright_compiler.errors import BadInput
from netwright_compiler.gsc import Frozen, Gsc, Management, Port
from netwright_vendors import registry

USERNAME = "admin"


class Kind(Frozen):
    """The facts are from containerlab's manual, under `kinds`."""

    name: str
    password: str  # the image's published default
    api_port: int
    own_sections: tuple[str, ...]  # how the image is reached; left as it boots
    max_cage: int


KINDS = {
    "eos": Kind(
        "arista_ceos", "admin", 443, ("interface Management0", "username", "management api", "aaa"), 256
    ),
    "junos": Kind(
        "juniper_vjunosevolved",
        "admin@123",
        830,
        ("system login", "system root-authentication", "system services", "interfaces re0:mgmt-0"),
        12,
    ),
    "nxos": Kind(
        "cisco_n9kv", "admin", 443, ("interface mgmt0", "username", "vrf context management", "nxapi"), 64
    ),
    "sonic": Kind("sonic-vm", "admin", 22, ("MGMT_INTERFACE", "MGMT_PORT"), 32),
}

_REFERENCE = re.compile(r"[A-Za-z0-9][\w.:/@-]*", re.ASCII)


def parse(settings: Iterable[str]) -> dict[str, str]:
    """`PLATFORM=IMAGE` words, as the command line gives them."""
    images = dict(setting.partition("=")[::2] for setting in settings)
    check(images)
    return images


def check(images: Mapping[str, str]) -> None:
    for platform, image in images.items():
        if platform not in ("frr", *KINDS) or not _REFERENCE.fullmatch(image):
            raise BadInput(
                "lab-image",
                f"`{platform}={image}` does not name a platform and an image",
                help=f"write PLATFORM=IMAGE, such as eos=ceos:4.33.1F; platforms: frr, {', '.join(KINDS)}",
            )


def adapt(gsc: Gsc) -> Gsc:
    """`gsc` for its own vendor's image, with none of production's endpoints."""
    return replace(
        gsc,
        serial="",
        management=Management(lldp=gsc.management.lldp),
        vlans=tuple(replace(vlan, dhcp_relays=()) for vlan in gsc.vlans),
        snippets=(),  # they may name production's servers, and this node has a way out to them
        unmanaged=tuple(dict.fromkeys((*gsc.unmanaged, *KINDS[gsc.platform].own_sections))),
    )


def interface(gsc: Gsc, port: Port) -> str:
    """The container's interface behind a front-panel port."""
    kind = KINDS[gsc.platform]
    native = registry.platform(gsc.platform).port_name(gsc.hardware, port)
    if gsc.platform == "eos":
        return "eth" + native.removeprefix("Ethernet").replace("/", "_")
    if port.lane or port.cage > kind.max_cage:
        raise BadInput(
            "lab-image-port",
            f"{gsc.name} uses {native}, and {kind.name} has only {kind.max_cage} ports without breakouts",
            help=f"name no image for {gsc.platform}, and an FRR stand-in runs in its place",
        )
    return f"eth{port.cage}"
