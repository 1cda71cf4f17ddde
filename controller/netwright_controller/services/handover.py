"""The files of `compile` that are for other teams: to order, to cable, and to set up the servers."""

from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

from netwright_compiler import host_files
from netwright_compiler.gsc import Gsc
from netwright_compiler.handover import elevations, materials, sheets, slurm
from netwright_compiler.hosts import host_interfaces
from netwright_compiler.model import Model
from netwright_controller.base.files import Shared
from netwright_controller.drawing import draw_rows
from netwright_controller.exports.ports import native_names

FOLDERS = ("hosts", "racks")
# An earlier release wrote none of these, so one beside its output may be the operator's own. Each is known
# by how a file starts.
_MARKS = {
    "hosts": ("hosts.csv", host_files.COLUMNS),
    "hosts.csv": ("hosts.csv", host_files.COLUMNS),
    "racks": ("racks.csv", elevations.COLUMNS),
    "racks.csv": ("racks.csv", elevations.COLUMNS),
    "labels.csv": ("labels.csv", sheets.LABEL_COLUMNS),
    "topology.conf": ("topology.conf", slurm.HEADER),
}
ENTRIES = (*_MARKS, "cabling.csv", "materials.csv")


def is_ours(out: Path, entry: str) -> bool:
    """Of an entry in the folder of an earlier compile."""
    if entry not in _MARKS:
        return True
    file, start = _MARKS[entry]
    if not (out / file).is_file():
        return False
    with (out / file).open("rb") as stream:
        return stream.read(len(start)) == start.encode()


def files(model: Model, gscs: Mapping[str, Gsc]) -> Iterator[tuple[str, bytes]]:
    hosts, writer = host_interfaces(model), host_files.HostFiles(model, gscs)
    shared = cache(lambda text: Shared(text.encode()))
    for host in sorted(hosts):
        for file, text in writer.of(hosts[host]).items():
            yield f"hosts/{host}/{file}", shared(text) if file in host_files.ALIKE else text.encode()
    yield "hosts.csv", host_files.hosts_csv(hosts).encode()
    yield "topology.conf", slurm.topology_conf(writer.fabrics, hosts).encode()
    del hosts, writer
    cables = sheets.Sheets(model, native_names(model, gscs))
    yield "cabling.csv", cables.cabling_csv().encode()
    yield "labels.csv", cables.labels_csv().encode()
    yield "materials.csv", materials.materials_csv(model, cables.runs).encode()
    racks = elevations.racks_of(model)
    yield "racks.csv", elevations.racks_csv(racks).encode()
    yield from ((f"racks/{row}.svg", svg.encode()) for row, svg in draw_rows(model.network, racks))
