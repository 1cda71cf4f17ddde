"""Measuring work in a process of its own, so that its CPU time and its memory are its alone."""

import multiprocessing
import os
import resource
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from netwright_compiler import designs
from tests.conftest import Command


class Usage(NamedTuple):
    seconds: float  # of CPU, children included
    megabytes: float  # resident, at the peak


def median(usages):
    return Usage(*map(statistics.median, zip(*usages, strict=True)))


def compile_command(design, settings):
    """The whole of `netwright compile`: start-up, all gates and all files. Also returns its JSON."""
    with tempfile.TemporaryDirectory(prefix="netwright-bench-") as folder:
        Path(folder, "intent.yaml").write_text(designs.text(design, settings))
        argv = Command(folder).argv("compile", "intent.yaml", "--out", "out", "--json")
        with subprocess.Popen(argv, cwd=folder, stdout=subprocess.PIPE) as child:
            document = child.stdout.read()
            _, status, used = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
    assert child.returncode == 0, document
    return Usage(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024), document


def apart(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def cpu_seconds():
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def peak_megabytes():
    # Not getrusage: a new process starts with its parent's peak there.
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def measured(work):
    """The memory is the whole process's, with whatever `work` was given."""
    before = cpu_seconds()
    work()
    return Usage(cpu_seconds() - before, peak_megabytes())
