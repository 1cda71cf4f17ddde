"""What every driver must do. A platform subclasses `Contract` and gives it a `rig` fixture."""

import contextlib
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

import pytest

from netwright_vendors import registry
from netwright_vendors.device import DeviceError, Endpoint

LONG = 300  # a timer that no test outlasts
SETTLING = 180  # seconds by which a switch may be late in undoing a commit
LEASE = 1

# A harmless addition to a config, and one that the switch refuses.
_FRR = ("frr.conf", "ip prefix-list netwright-contract seq 5 permit 192.0.2.0/24\n", "bogus line\n")
_ADDITIONS = {
    "frr": _FRR,
    "sonic": _FRR,
    "eos": ("eos.cfg", "ip prefix-list netwright-contract\n   seq 5 permit 192.0.2.0/24\n", "bogus line\n"),
    "nxos": ("nxos.cfg", "ip prefix-list netwright-contract seq 5 permit 192.0.2.0/24\n", "bogus line\n"),
    "junos": (
        "junos.conf",
        "policy-options {\n    prefix-list netwright-contract {\n        192.0.2.0/24;\n    }\n}\n",
        "bogus line;\n",
    ),
}


def adding(config, file, text):
    body = config[file].rstrip("\n")
    if body.endswith("\nend"):
        return {**config, file: f"{body.removesuffix('end')}{text}end\n"}
    return {**config, file: f"{body}\n{text}"}


@dataclass
class Rig:
    platform: str
    endpoint: Endpoint
    base: dict  # what the switch runs and has saved, secrets resolved
    changed: dict | None = None  # by default, `base` with an unused prefix list
    rejected: dict | None = None
    shortest_timer: int = 3
    wait: Callable = time.sleep  # lets the switch's time pass
    patient: bool = False  # whether tests may wait out the LONG timer
    someone_elses_lock: Callable | None = None  # a context manager
    leftovers: Callable = list  # candidates and locks, where they can be seen from outside

    def __post_init__(self):
        if self.changed is None:
            file, good, bad = _ADDITIONS[self.platform]
            self.changed = adding(self.base, file, good)
            self.rejected = self.rejected or adding(self.changed, file, bad)

    def connect(self):
        return contextlib.closing(registry.platform(self.platform).connect(self.endpoint))

    def version(self, config):
        return registry.platform(self.platform).canonical(config)

    def runs(self, config):
        with self.connect() as device:
            return self.version(device.running()) == self.version(config)

    def restore(self):
        with self.connect() as device:
            if pending := device.pending():
                device.revert(pending.name, lease=LEASE)
            if not self.runs(self.base):
                device.commit(self.base, name="contract-restore", revert_in=LONG, lease=LEASE)
                device.confirm("contract-restore", lease=LEASE)
            if self.version(device.startup()) != self.version(self.base):
                device.save(lease=LEASE)


@contextlib.contextmanager
def failing(failure, switch):
    with pytest.raises(DeviceError) as caught:
        yield caught
    assert caught.value.failure == failure, caught.value.message
    assert caught.value.message.startswith(f"{switch}: ")


class Contract:
    @pytest.fixture
    def device(self, rig):
        with rig.connect() as device:
            yield device
        rig.restore()

    def test_it_says_who_it_is(self, rig, device):
        identity = device.identity()
        assert (identity.platform, identity.hostname) == (rig.platform, rig.endpoint.switch)

    def test_a_replace_adds_and_removes(self, rig, device):
        assert rig.version(rig.changed) != rig.version(rig.base)
        for n, config in enumerate((rig.changed, rig.base)):
            device.commit(config, name=f"contract-{n}", revert_in=LONG, lease=LEASE)
            device.confirm(f"contract-{n}", lease=LEASE)
            assert rig.runs(config)
            assert device.compare(config) == ""
        assert not rig.leftovers()

    def test_a_diff_changes_nothing(self, rig, device):
        assert device.compare(rig.changed)
        assert rig.runs(rig.base)
        assert device.pending() is None
        assert not rig.leftovers()

    def test_the_timer_undoes_a_commit_with_nobody_connected(self, rig, device):
        with rig.connect() as first:
            first.commit(rig.changed, name="contract-expires", revert_in=rig.shortest_timer, lease=LEASE)
        rig.wait(rig.shortest_timer)
        for _ in range(SETTLING):
            if device.pending() is None:
                break
            rig.wait(1)
        assert device.pending() is None
        assert rig.runs(rig.base)
        with failing("no-pending-commit", rig.endpoint.switch):
            device.confirm("contract-expires", lease=LEASE)
        device.commit(rig.changed, name="contract-after", revert_in=LONG, lease=LEASE)
        assert device.pending().name == "contract-after"

    def test_a_new_process_confirms(self, rig, device):
        with rig.connect() as first:
            first.commit(rig.changed, name="contract-kept", revert_in=LONG, lease=LEASE)
        del first
        pending = device.pending()
        assert pending.name == "contract-kept"
        assert 0 < pending.seconds_left <= LONG
        script = (
            "import pickle, sys; from netwright_vendors import registry;"
            "name, endpoint = pickle.load(sys.stdin.buffer);"
            " device = registry.platform(name).connect(endpoint);"
            f"device.confirm('contract-kept', lease={LEASE}); device.close()"
        )
        subprocess.run(
            [sys.executable, "-c", script], input=pickle.dumps((rig.platform, rig.endpoint)), check=True
        )
        assert device.pending() is None
        assert rig.runs(rig.changed)
        if rig.patient:  # only now does a confirmation that the switch ignored show
            rig.wait(LONG + SETTLING)
            assert rig.runs(rig.changed)

    def test_a_revert_undoes_a_commit_at_once(self, rig, device):
        with rig.connect() as first:
            first.commit(rig.changed, name="contract-undone", revert_in=LONG, lease=LEASE)
        assert rig.runs(rig.changed)
        device.revert("contract-undone", lease=LEASE)
        assert rig.runs(rig.base)
        assert device.pending() is None
        assert not rig.leftovers()
        with failing("no-pending-commit", rig.endpoint.switch):
            device.revert("contract-undone", lease=LEASE)
        assert rig.runs(rig.base)

    def test_only_saving_changes_the_startup_config(self, rig, device):
        device.commit(rig.changed, name="contract-saved", revert_in=LONG, lease=LEASE)
        with failing("locked", rig.endpoint.switch):
            device.save(lease=LEASE)
        device.confirm("contract-saved", lease=LEASE)
        if rig.platform != "junos":  # which has no startup config apart from the committed one
            assert rig.version(device.startup()) == rig.version(rig.base)
        device.save(lease=LEASE)
        assert rig.version(device.startup()) == rig.version(rig.changed)

    def test_a_rejected_line_leaves_nothing(self, rig, device):
        with failing("rejected", rig.endpoint.switch):
            device.commit(rig.rejected, name="contract-rejected", revert_in=LONG, lease=LEASE)
        assert rig.runs(rig.base)
        assert device.pending() is None
        assert not rig.leftovers()
        with rig.connect() as second:
            second.commit(rig.changed, name="contract-next", revert_in=LONG, lease=LEASE)
        assert rig.runs(rig.changed)

    def test_a_pending_commit_keeps_others_out(self, rig, device):
        device.commit(rig.changed, name="contract-first", revert_in=LONG, lease=LEASE)
        with rig.connect() as rival:
            with failing("locked", rig.endpoint.switch):
                rival.commit(rig.base, name="contract-second", revert_in=LONG, lease=LEASE)
            for settle in (rival.confirm, rival.revert):
                with failing("no-pending-commit", rig.endpoint.switch):
                    settle("contract-second", lease=LEASE)
            assert rival.compare(rig.base)
        assert device.pending().name == "contract-first"
        assert rig.runs(rig.changed)

    def test_someone_elses_lock_is_never_taken(self, rig, device):
        if not rig.someone_elses_lock:
            pytest.skip("nobody else can be made to hold a lock on this switch")
        with rig.someone_elses_lock(), rig.connect() as second, failing("locked", rig.endpoint.switch):
            second.commit(rig.changed, name="contract-locked", revert_in=LONG, lease=LEASE)
        assert rig.runs(rig.base)
        assert not rig.leftovers()
