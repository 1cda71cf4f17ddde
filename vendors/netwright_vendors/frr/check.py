"""The native gate for FRR: dangling references by our own reading, and syntax by `vtysh -C`."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from functools import lru_cache
from ipaddress import ip_interface
from pathlib import Path

from netwright_vendors import secrets
from netwright_vendors.frr import canonical
from netwright_vendors.frr.switch import policy, syntax
from netwright_vendors.frr.switch.services import SERVICES
from netwright_vendors.platform import Config

_FILES = {"frr.conf", "interfaces", "ports.conf", "nftables.conf", *SERVICES}
_ATTRIBUTES = {
    "lo": re.compile(r"address \S+"),
    "eth0": re.compile(r"(address|gateway) \S+"),
    "swp": re.compile(
        r"alias .*|address \S+|(mtu|link-speed) \d+|link-fec (off|baser|rs|auto)|link-down yes"
    ),
    "vlan": re.compile(r"alias .*|address \S+|mtu \d+|bridge-ports swp\S+|link-down yes"),
}
_INTERFACE = re.compile(r"iface (?:(lo|eth0)|(swp)\d+(?:s\d+)?|(vlan)\d+)")
_BELONGS_IN_A_SECTION = re.compile(r"(neighbor|address-family|network|redistribute|match|set) ")
_UNNUMBERED_ENTRY = re.compile(r"(\S+ ){2,4}?(permit|deny) ")
# What differs from switch to switch, and has passed the compiler's gates or the checks below.
_VARIES = re.compile(
    r"^hostname .*|(?<=^ neighbor )[\d.]{7,15} |(?<=^  neighbor )[\d.]{7,15} "
    r"|(?<=neighbor )[\da-f]*:[\da-f:]+ |(?<=neighbor swp)\d+|(?<=remote-as )[1-9]\d{0,8}$"
    r"|(?<=remote-as )4[0-2]\d{8}$",
    re.MULTILINE,
)
_FAULT = re.compile(r"^line (\d+): (.*?)(?:\[\d+\])?: ", re.MULTILINE)


def check_all(configs: Mapping[str, Config]) -> dict[str, list[str]]:
    faults = check_routing({switch: config.get("frr.conf", "") for switch, config in configs.items()})
    for switch, config in configs.items():
        faults[switch] += host_faults(config, _FILES)
    return faults


def check_routing(texts: Mapping[str, str]) -> dict[str, list[str]]:
    faults = {switch: list(_reference_faults(text)) for switch, text in texts.items()}
    if vtysh := shutil.which("vtysh"):
        for switch, fault in _syntax_faults(vtysh, texts):
            faults[switch].append(fault)
    return faults


def _reference_faults(text: str) -> Iterator[str]:
    tree = syntax.frr_conf(text)
    if not tree:
        yield "frr.conf is empty"
    objects, _ = policy.split(tree)
    for kind, name in sorted(policy.references(tree) - objects.keys()):
        yield f"frr.conf: {kind} {name} is used and not defined"
    for line, section in tree.items():
        if line.startswith("router bgp "):
            yield from _neighbor_faults(section, tree.get("bfd", {}))
        elif _BELONGS_IN_A_SECTION.match(line):
            yield f"frr.conf: `{' '.join(line.split()[:2])} ...` must be indented below its section"
        elif not line.startswith("route-map ") and policy.defined(line) and _lacks_sequence(line):
            yield f"frr.conf: `{line}` needs a `seq` number, as FRR prints one"
    if "<secret:" in text:
        yield from _misplaced_secrets({"frr.conf": text})


def _lacks_sequence(line: str) -> bool:
    return " seq " not in line and bool(_UNNUMBERED_ENTRY.match(line))


def _neighbor_faults(router: syntax.Tree, bfd: syntax.Tree) -> Iterator[str]:
    lines = [path[-1].split() for path in syntax.paths(router) if path[-1].startswith("neighbor ")]
    groups = {words[1] for words in lines if words[2:] == ["peer-group"]}
    declared = {words[1] for words in lines if words[2:3] in (["remote-as"], ["interface"], ["peer-group"])}
    for name in sorted({words[1] for words in lines} - declared):
        yield f"frr.conf: neighbor {name} is configured and not declared"
    for name in sorted({words[-1] for words in lines if words[-2] == "peer-group"} - groups):
        yield f"frr.conf: peer group {name} is used and not defined"
    for words in lines:
        if words[2:4] == ["bfd", "profile"] and f"profile {words[-1]}" not in bfd:
            yield f"frr.conf: BFD profile {words[-1]} is used and not defined"


def _misplaced_secrets(config: Config) -> Iterator[str]:
    for file, text in config.items():
        for name in secrets.names({file: "\n".join(each[-1] for each in canonical.masked(file, text))}):
            yield f"{file}: the secret {name} is in a line that could not be masked when read back"


def host_faults(config: Config, files: set[str]) -> Iterator[str]:
    for file in sorted(config.keys() - files):
        yield f"{file} is not a file of this platform, which has {', '.join(sorted(files))}"
    if "interfaces" not in config:
        yield "the file `interfaces` is missing"
    stanzas = syntax.interfaces(config.get("interfaces", ""))
    for header, stanza in stanzas.items():
        known = _INTERFACE.fullmatch(header)
        if not known:
            yield f"interfaces: `{header}` is not a stanza for lo, eth0, a swp port or a vlan bridge"
            continue
        attributes = _ATTRIBUTES[known[known.lastindex or 0]]
        for line in stanza:
            keyword, _, value = line.partition(" ")
            if not attributes.fullmatch(line):
                yield f"interfaces: `{line}` is not supported in `{header}`"
            elif keyword == "bridge-ports" and f"iface {value}" not in stanzas:
                yield f"interfaces: the bridge port {value} has no stanza"
            elif keyword == "address" and not _is_canonical(value):
                yield f"interfaces: `{line}` is not an address with its length, as the kernel prints it"
    others = {file: text for file, text in config.items() if file != "frr.conf" and "<secret:" in text}
    yield from _misplaced_secrets(others)


@lru_cache(maxsize=1024)
def _is_canonical(address: str) -> bool:
    try:
        return str(ip_interface(address)) == address
    except ValueError:
        return False


def _syntax_faults(vtysh: str, texts: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """vtysh sees each distinct section once, and many at a time: starting it costs more than rendering."""
    sections: dict[str, tuple[str, list[str]]] = {}
    for switch, text in texts.items():
        for section in text.split("\n!\n"):
            shape = "\n".join(dict.fromkeys(_VARIES.sub("", section).split("\n")))
            sections.setdefault(shape, (section, []))[1].append(switch)
    lines: list[tuple[str, list[str]]] = []
    for section, switches in sections.values():
        # Whatever section the text leaves open, this command leads back to the top.
        lines += [(line, switches) for line in (*section.split("\n"), "log stdout") if line.strip() != "end"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "vtysh.conf").touch()
        Path(folder, "frr.conf").write_text("".join(f"{line}\n" for line, _ in lines))
        command = [vtysh, "--config_dir", folder, "--dryrun", "--inputfile", f"{folder}/frr.conf"]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    found = _FAULT.findall(done.stderr + done.stdout)
    for number, cause in found:
        line, switches = lines[int(number) - 1]
        shown = syntax.without_secrets(line.strip())
        yield from (
            (switch, f"frr.conf: vtysh refuses `{shown}` ({cause.strip('% ')})") for switch in switches
        )
    if done.returncode and not found:
        yield from ((switch, f"vtysh could not check frr.conf: {done.stderr.strip()}") for switch in texts)
