"""The offline check of FRR: dangling references by our own reading, and syntax by `vtysh -C`."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import chain
from pathlib import Path

from netwright_compiler.base.errors import NetwrightError
from netwright_vendors.api.platform import Config
from netwright_vendors.formats.linux import check as host
from netwright_vendors.onbox.outlines import Tree
from netwright_vendors.platforms.frr import canonical
from netwright_vendors.platforms.frr.switch import policy, syntax

Line = tuple[str, ...]  # after the headers of its sections

_BELONGS_IN_A_SECTION = re.compile(r"(neighbor|address-family|network|redistribute|match|set) ")
_UNNUMBERED_ENTRY = re.compile(r"(\S+ ){2,4}?(permit|deny) ")
# What differs from switch to switch, in forms that FRR always takes, and an example of each.
_OCTET = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_PEER = re.compile(
    rf"neighbor (?:({_OCTET}(?:\.{_OCTET}){{3}})|([\da-f]{{1,4}}:[\da-f:]+)|((?:swp|Ethernet)\w+)) "
)
_EXAMPLES = ("", "neighbor 192.0.2.1 ", "neighbor 2001:db8::1 ", "neighbor swp1 ")
_AS_NUMBER = re.compile(r"(?:[1-9]\d{0,8}|[1-3]\d{9}|4[01]\d{8}|42[0-8]\d{7})")
_CACHE = 1 << 14
_FAULT = re.compile(r"^line (\d+): (.*?)(?:\[\d+\])?: ", re.MULTILINE)


def check_all(configs: Mapping[str, Config]) -> dict[str, list[str]]:
    faults = check_routing({switch: config.get("frr.conf", "") for switch, config in configs.items()})
    for switch, config in configs.items():
        faults[switch] += host.faults(config, host.FILES | {"frr.conf"}, checked={"frr.conf"})
    return faults


def check_routing(texts: Mapping[str, str]) -> dict[str, list[str]]:
    """A fleet has few distinct lines once addresses are set aside, and vtysh sees each of those once."""
    faults = {}
    examples: dict[Line, Line] = {}
    for switch, text in texts.items():
        tree = syntax.frr_conf(text)
        shapes = _shapes(tree)
        examples.update(shapes)
        faults[switch] = list(_reference_faults(tree, shapes))
        if "<secret:" in text:
            faults[switch] += host.misplaced_secrets("frr.conf", canonical.masked("frr.conf", text))
    vtysh = shutil.which("vtysh")
    if vtysh and (refused := _refused(vtysh, examples)):
        for switch, text in texts.items():
            faults[switch] += dict.fromkeys(
                f"frr.conf: vtysh refuses `{syntax.SECRETS.hidden(line[-1])}` ({refused[shape]})"
                for shape, line in _shapes(syntax.frr_conf(text)).items()
                if shape in refused
            )
    return faults


def _shapes(tree: Tree, above: Line = (), shape_above: Line = ()) -> dict[Line, Line]:
    """One line of each shape, each after the headers of its sections."""
    found: dict[Line, Line] = {}
    seen = set()
    for line, below in tree.items():
        shape = line
        if peer := _PEER.match(line):
            shape = _EXAMPLES[peer.lastindex or 0] + _shape_of(line[peer.end() :])
        elif below:
            shape = _shape_of(line)
            found.update(_shapes(below, (*above, line), (*shape_above, shape)))
        if shape not in seen:
            seen.add(shape)
            found[*shape_above, shape] = (*above, line)
    return found


@lru_cache(maxsize=_CACHE)
def _shape_of(words: str) -> str:
    """Without the AS number or the one word of a description."""
    start, _, last = words.rpartition(" ")
    if start == "description":
        return "description peer"
    return f"{start} 65000" if start in ("remote-as", "router bgp") and _AS_NUMBER.fullmatch(last) else words


def _reference_faults(tree: Tree, shapes: Iterable[Line]) -> Iterator[str]:
    if not tree:
        yield "frr.conf is empty"
    defined = set(map(_defined, tree))
    for kind, name in sorted(set(filter(None, map(_used, shapes))) - defined):
        yield f"frr.conf: {kind} {name} is used and not defined"
    for line, section in tree.items():
        if line.startswith("router bgp "):
            yield from _neighbor_faults(section, tree.get("bfd", {}))
        elif _BELONGS_IN_A_SECTION.match(line):
            yield f"frr.conf: `{' '.join(line.split()[:2])} ...` must be indented below its section"
        elif not line.startswith("route-map ") and _defined(line) and _lacks_sequence(line):
            yield f"frr.conf: `{line}` needs a `seq` number, as FRR prints one"


_defined = lru_cache(maxsize=_CACHE)(policy.defined)


@lru_cache(maxsize=_CACHE)
def _used(line: Line) -> policy.Name | None:
    found = policy.reference(line[-1], "".join(line[-2:-1]))
    return found[0] if found else None


def _lacks_sequence(line: str) -> bool:
    return " seq " not in line and bool(_UNNUMBERED_ENTRY.match(line))


def _neighbor_faults(router: Tree, bfd: Tree) -> Iterator[str]:
    text = "\n" + "\n".join(chain(router, *router.values())) + "\n"

    def names(pattern: str) -> set[str]:
        return set(re.findall(f"\nneighbor {pattern}", text))

    for name in sorted(names(r"(\S+)") - names(r"(\S+) (?:remote-as|interface|peer-group)")):
        yield f"frr.conf: neighbor {name} is configured and not declared"
    for name in sorted(names(r"\S+ (?:interface .*)?peer-group (\S+)") - names(r"(\S+) peer-group(?=\n)")):
        yield f"frr.conf: peer group {name} is used and not defined"
    for name in sorted(names(r"\S+ bfd profile (\S+)")):
        if f"profile {name}" not in bfd:
            yield f"frr.conf: BFD profile {name} is used and not defined"


def _refused(vtysh: str, examples: Mapping[Line, Line]) -> dict[Line, str]:
    """The shapes that vtysh does not take, each with its reason."""
    lines: list[tuple[str, Line]] = []
    section: Line = ()
    for shape in sorted(examples, key=lambda shape: (shape[:-1], shape)):
        if shape[:-1] != section or not section:
            # Whatever section is open, the first command leads back to the top.
            headers = examples[shape][:-1]
            lines += [("log stdout", ()), *((line, shape[: depth + 1]) for depth, line in enumerate(headers))]
            section = shape[:-1]
        lines.append((examples[shape][-1], shape))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "vtysh.conf").touch()
        Path(folder, "frr.conf").write_text("".join(f"{line}\n" for line, _ in lines))
        command = [vtysh, "--config_dir", folder, "--dryrun", "--inputfile", f"{folder}/frr.conf"]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    found = _FAULT.findall(done.stderr + done.stdout)
    if done.returncode and not found:
        raise NetwrightError("native-config", f"vtysh could not check frr.conf: {done.stderr.strip()}")
    return {lines[int(number) - 1][1]: cause.strip("% ") for number, cause in found}
