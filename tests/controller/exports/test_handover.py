"""What `compile` writes for other teams."""

import os
import shutil

import pytest

from netwright_compiler.base.errors import BadInput
from netwright_controller.exports.ports import native_names
from netwright_controller.services import compiling
from tests.compiler.handover.sites import SITE
from tests.controller.exports.netbox_cases import compiled, in_service


@pytest.fixture
def compile_site(tmp_path):
    def run(text=SITE):
        (tmp_path / "intent.yaml").write_text(text)
        compiling.compile_to_folder(tmp_path / "intent.yaml", tmp_path / "out", fresh=True)
        return tmp_path / "out"

    return run


@pytest.mark.parametrize("name", ["hosts.csv", "hosts", "racks", "racks.csv", "labels.csv", "topology.conf"])
def test_compile_replaces_its_own_files_and_spares_an_operators(compile_site, name):
    compile_site()
    out = compile_site()
    for folder in ("hosts", "racks"):
        shutil.rmtree(out / folder)
        (out / f"{folder}.csv").unlink()
    (out / name).write_text("ours\n")
    with pytest.raises(BadInput, match=f"{name} is not from an earlier compile"):
        compile_site()
    assert (out / name).read_text() == "ours\n"


def test_like_hosts_share_a_read_only_file_or_else_have_copies(compile_site, monkeypatch):
    one, other = (compile_site() / f"hosts/unit{n}-node1/sysctl.conf" for n in (1, 2))
    text = one.read_text()
    assert one.samefile(other) and not one.stat().st_mode & 0o222

    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(os, "link", refuse)
    compile_site()
    assert not one.samefile(other) and other.read_text() == text


@pytest.mark.parametrize("case", ["states", "breakouts", "dsf"])
def test_a_planned_port_has_the_name_that_it_will_have_in_service(case):
    planned, live = compiled(case), compiled(case, extra=in_service(case))
    assert native_names(planned.model, planned.gscs) == native_names(live.model, live.gscs)
