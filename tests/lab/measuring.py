"""What the tests measure a lab with, beyond the probes that Netwright itself uses."""

import re
import subprocess
import tempfile
from collections.abc import Sequence

from netwright_compiler.base.frozen import Frozen
from netwright_lab.errors import LabError
from netwright_lab.lab import Lab
from netwright_lab.probes import Table, read
from netwright_lab.processes import TIMEOUT, in_parallel, wait_until


def routes(lab: Lab, switch: str) -> Table:
    return read(lab, switch).routes


def tables(lab: Lab, switches: Sequence[str]) -> dict[str, Table]:
    return dict(zip(switches, in_parallel(lambda name: routes(lab, name), switches), strict=True))


# The replies go to a file, because passing each one on would keep a guest kernel busy.
_PING = """log=$(mktemp)
ping -D -n -i "$1" -I "$2" "$3" > "$log" 2>&1 &
answered_after() {
    for _ in $(seq "$2"); do
        [ "$(grep -c 'bytes from' "$log")" -gt "$1" ] && return
        sleep 0.5
    done
    return 1
}
answered_after 0 120 && echo answered
read -r _
answered_after "$(grep -c 'bytes from' "$log")" 20 && echo still answered
kill -INT $!; wait; cat "$log"
"""


class Loss(Frozen):
    sent: int
    lost: int


class ContinuousPing:
    """Pings from the moment of its first reply until `stop`, or until this process ends."""

    def __init__(self, lab: Lab, switch: str, address: str, source: str, *, interval: float = 0.05) -> None:
        self._what = f"the ping from {switch} to {address}"
        self._output = tempfile.TemporaryFile("a+")  # noqa: SIM115
        self._process = subprocess.Popen(
            lab.argv(switch, ["sh", "-c", _PING, "-", str(interval), source, address]),
            stdin=subprocess.PIPE,
            stdout=self._output,
            stderr=subprocess.STDOUT,
        )
        try:
            wait_until(lambda: "answered" in self._read(), f"a reply to {self._what}")
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> "ContinuousPing":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def stop(self) -> Loss:
        self._end()
        output = self._read()
        total = re.search(r"(\d+) packets transmitted", output)
        if not total:
            raise LabError("lab-probe", f"{self._what} ended early: {output[-200:]}")
        # Sequence numbers wrap at 65,536, so replies are counted and not matched.
        replies = re.findall(r"bytes from .* icmp_seq=(\d+) .* ms$", output, re.MULTILINE)
        sent = int(total[1])
        if "still answered" in output:  # those after the last reply were on their way
            sent -= min((sent - int(number)) % 65536 for number in replies[-20:])
        return Loss(sent, sent - len(replies))

    def close(self) -> None:
        self._end()
        self._output.close()

    def _end(self) -> None:
        if self._process.returncode is None:
            self._process.communicate(b"\n", TIMEOUT)

    def _read(self) -> str:
        self._output.seek(0)
        return self._output.read()
