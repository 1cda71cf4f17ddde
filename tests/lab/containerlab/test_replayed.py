from netwright_lab.containerlab import backend
from tests.lab.containerlab import replies
from tests.lab.containerlab.session import run_session


def test_the_backend_on_replies_recorded_from_the_real_programs(tmp_path, monkeypatch):
    folder, run = tmp_path / "lab", tmp_path / "run"
    folder.mkdir()
    run.mkdir()
    monkeypatch.setattr(backend, "RUN", run)
    unused = replies.replay(monkeypatch, folder, run)
    run_session(folder)
    assert [command for command, left in unused.items() if left] == []
