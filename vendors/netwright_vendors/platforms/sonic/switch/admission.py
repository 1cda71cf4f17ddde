"""What a SONiC switch would refuse or misread, found before anything is written to it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from netwright_vendors.platforms.sonic.switch.tables import Tables, is_image, metadata, ours

MODE = "split-unified"
_OLDEST = "202305"  # the first with an FRR that the driver supports
_CHECKED = ("202411", "202505", "202511", "202605")
_MODELS = Path("/usr/local/yang-models")
_VERSION = Path("/etc/sonic/sonic_version.yml")
_CACLMGRD = Path("/usr/local/bin/caclmgrd")
_HINTS = {
    "DNS_OPTIONS": "; `management.domain` needs 202511 or later",
    "SAG": "; a stretched subnet needs its anycast gateway, so upgrade it or make the subnet `routed`",
    "EVPN_ETHERNET_SEGMENT": "; a bond to two switches needs EVPN multihoming, as Netwright does not use "
    "MCLAG, so upgrade it or use routed hosts with `bgp`",
}
_SECRETS = {
    "SNMP_COMMUNITY": (
        r"[^ @,\\']{4,32}",
        "an SNMP community has 4 to 32 characters, and no space or @ , \\ '",
    ),
    "TACPLUS": (r"[^ #,]{1,256}", "a TACACS+ key has up to 256 characters, and no space, # or comma"),
    "RADIUS": (r"[^ #,]{1,65}", "a RADIUS key has up to 65 characters, and no space, # or comma"),
}


def release() -> str:
    """As `show version` prints it, such as `202505.912-1a2b3c4d5`."""
    return _version().get("build_version", "")


def caution() -> str:
    if _branch() in _CHECKED:
        return ""
    return (
        f"its SONiC release is {release() or 'unknown'}, and Netwright's configs were checked against the "
        f"models of {', '.join(_CHECKED)}"
    )


def unsupported(running: Tables, wanted: Tables) -> Iterator[str]:
    if "" < _branch() < _OLDEST:
        yield f"it runs SONiC {release()}, and the driver needs {_OLDEST} or later"
    asics = Path("/usr/share/sonic/device", metadata(running, "platform"), "asic.conf")
    if asics.exists() and re.search(r"^NUM_ASIC=(?!1\b)\d", asics.read_text(), re.MULTILINE):
        yield "it has several ASICs, and the driver knows only switches with one"
    for whose, database in (("its", running), ("the new config's", wanted)):
        if (mode := metadata(database, "docker_routing_config_mode")) != MODE:
            yield (
                f"{whose} docker_routing_config_mode is {mode or 'not set'}, in which SONiC discards "
                f"frr.conf when FRR starts; set it to {MODE}, save, and restart the bgp service"
            )
    for feature in sorted(ours(wanted).get("FEATURE", {}).keys() - running.get("FEATURE", {}).keys()):
        yield f"its image has no feature {feature}, whose state the new config sets"
    new = sorted(name for name in ours(wanted).keys() - running.keys() if not is_image(name))
    if new and _MODELS.is_dir():
        known = {
            name
            for file in _MODELS.glob("*.yang")
            for name in re.findall(r"container\s+(\w+)", file.read_text())
        }
        for name in (name for name in new if name not in known):
            yield f"SONiC {release()} has no table {name}{_HINTS.get(name, '')}"
    # One that ignored the interface in the rules for tenants would refuse every login.
    if any(name.startswith("FROM_TENANTS") for name in wanted.get("ACL_TABLE", {})) and not (
        _CACLMGRD.exists() and "IN_PORTS" in _CACLMGRD.read_text()
    ):
        yield f"SONiC {release()} cannot keep tenants from its logins; that needs 202505 or later"


def unfit_secrets(running: Tables, wanted: Tables) -> Iterator[str]:
    """SONiC's rule for each new secret that breaks it, and never the value."""
    for name, value in _secrets(wanted) - _secrets(running):
        pattern, rule = _SECRETS[name]
        if not value.startswith("<secret:") and not re.fullmatch(pattern, value):
            yield f"a secret cannot be used: on SONiC {rule}"


def _secrets(database: Tables) -> set[tuple[str, str]]:
    found = {("SNMP_COMMUNITY", community) for community in database.get("SNMP_COMMUNITY", {})}
    for name in ("TACPLUS", "RADIUS"):
        entries = (*database.get(name, {}).values(), *database.get(f"{name}_SERVER", {}).values())
        found |= {(name, entry["passkey"]) for entry in entries if "passkey" in entry}
    return found


def _version() -> dict[str, str]:
    """The file is YAML with one plain value a line, and the agent has no YAML library."""
    text = _VERSION.read_text() if _VERSION.exists() else ""
    return dict(re.findall(r"^(\w+): *'?([^'\n]*)", text, re.MULTILINE))


def _branch() -> str:
    """The year and month that name a release. A build of the main branch has none."""
    version = _version()
    names = " ".join(version.get(field, "") for field in ("release", "branch", "build_version"))
    found = re.search(r"(?<![\w.-])20\d\d(?:0[1-9]|1[0-2])", names)
    return found[0] if found else ""
