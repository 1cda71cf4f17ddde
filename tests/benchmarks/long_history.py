"""Whether `log`, `show` and `submit` slow down as the history grows."""

import resource
import statistics
import tempfile
import time
from pathlib import Path

from netwright_controller.changes import checks
from netwright_controller.history.showing import details
from netwright_controller.workspace import Workspace
from tests.conftest import Command
from tests.controller.changes.networks import ANN, accept, deploy, intent


def measure(short=10, long=10_000, repeats=7):
    """Median CPU seconds of each command and of the call inside it, whose growth start-up would hide."""
    with tempfile.TemporaryDirectory(prefix="netwright-bench-") as folder:
        workspaces = [_with_history(Path(folder, str(length)), length) for length in (short, long)]
        # In turns, so that a busy moment weighs on both.
        rounds = [[_one_round(each, turn) for each in workspaces] for turn in range(repeats)]
    figures = {}
    for name in rounds[0][0]:
        few, many = (statistics.median(each[side][name] for each in rounds) for side in (0, 1))
        figures[name] = {"short": few, "long": many, "ratio": many / few}
    return figures


def _intent(leaves, label):
    return intent(leaves, spines=1, ipv6=False, extra=f"\n# {label}\n")


def _with_history(folder, length):
    """Each change adds or removes a leaf, and every tenth is also waived and deployed."""
    folder.mkdir()
    (folder / "netwright.yaml").write_text("network: bench\n")
    workspace = Workspace.find(folder)
    for number in range(1, length + 1):
        accept(workspace.store, _intent(2 + number % 2, number))
        if number % 10 == 0:
            checks.waive(workspace.store, number, "lab", "production", "Benchmark", ANN)
            deploy(workspace.store, number)
    return workspace


def _one_round(workspace, turn):
    netwright, store = Command(workspace.root), workspace.store
    (workspace.root / "intent.yaml").write_text(_intent(3, f"turn {turn}"))
    smaller = _intent(2, f"turn {turn}")
    work = {
        "log": lambda: netwright("log", "-n", 10),
        "show": lambda: netwright("show"),
        "submit": lambda: netwright("submit", "intent.yaml", "-m", "Benchmark", "--base", "head"),
        "log, the call alone": lambda: workspace.changes.page(10),
        "show, the call alone": lambda: details(store, workspace.changes.head()),
        "submit, the call alone": lambda: accept(store, smaller),
    }
    return {name: _cpu_seconds(each) for name, each in work.items()}


def _cpu_seconds(work):
    def spent():
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = spent()
    work()
    return spent() - before
