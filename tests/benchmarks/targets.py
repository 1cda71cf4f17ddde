"""The speed targets. Each function yields rows of work, measurement, target and whether it is met."""

import functools
import json
import subprocess
import sys

from tests.benchmarks import beside_batfish, beside_pyavd, commits, long_history, workloads
from tests.benchmarks.processes import apart, compile_command, median

LEAF_SPINE = {"spines": 64, "leaves": 512, "ipv6": False, "platform": "eos"}
SCALED = [{"pods": pods, "racks": 48, "planes": 4, "spines": 2, "platform": "eos"} for pods in (9, 90)]
HEAVY = ("sqlalchemy", "napalm", "pybatfish")


@functools.cache
def _compile(design):
    runs = [compile_command(design, LEAF_SPINE if design == "leaf-spine" else None) for _ in range(3)]
    return median(usage for usage, _ in runs), json.loads(runs[0][1])


def _usage(usage):
    return f"{usage.seconds:,.1f} s, {usage.megabytes:,.0f} MB"


def pyavd():
    work, target = "`compile` of `leaf-spine` 64 x 512 to EOS, beside pyavd", "40 times less CPU, less memory"
    ours, _ = _compile("leaf-spine")
    if not beside_pyavd.interpreter():
        yield work, f"{_usage(ours)}; {beside_pyavd.VARIABLE} is not set", target, None
        return
    theirs = beside_pyavd.measure()
    ratio, megabytes = theirs.cpu_seconds / ours.seconds, theirs.peak_bytes / 2**20
    figures = (
        f"**{ratio:.0f} times less**: {_usage(ours)} against {theirs.cpu_seconds:.0f} s, {megabytes:,.0f} MB"
    )
    yield work, figures, target, ratio >= 40 and ours.megabytes < megabytes


def supercluster():
    (small, narrow), (whole, built) = _compile("leaf-spine"), _compile("supercluster")
    ratio = (whole.seconds / built["links"]) / (small.seconds / narrow["links"])
    size = f"{built['switches']:,} switches, {built['links']:,} links, {built['gpus']:,} GPUs"
    yield (
        f"`compile` of `supercluster` ({size})",
        f"**{ratio:.2f} times** the CPU a link of `leaf-spine`: {_usage(whole)}",
        "1.5 times, 2 GB",
        ratio <= 1.5 and whole.megabytes < 2048,
    )
    used = apart(workloads.verifying, "supercluster", None)
    ratio = used.seconds / whole.seconds
    figures = f"**{ratio:.1f} times** its compile: {_usage(used)}"
    yield "Verifying it, all pairs", figures, "3 times, 4 GB", ratio <= 3 and used.megabytes < 4096
    used = apart(workloads.planning, "supercluster", None)
    ratio = used.seconds / whole.seconds
    figures = f"**{ratio:.1f} times** its compile: {_usage(used)}"
    yield "Planning and checking a policy change to all its switches", figures, "20 times", ratio <= 20


def scaling():
    floor = apart(workloads.idle).megabytes
    stages = {
        "compile": workloads.compiling,
        "verify": workloads.verifying,
        "plan": workloads.planning,
        "commit": workloads.committing,
    }
    for name, stage in stages.items():
        small, large = (
            median(apart(stage, "fabric", SCALED[0]) for _ in range(3)),
            apart(stage, "fabric", SCALED[1]),
        )
        time, memory = large.seconds / small.seconds, (large.megabytes - floor) / (small.megabytes - floor)
        figures = f"**{time:.1f} times** the time ({small.seconds:.2f} s to {large.seconds:.1f} s), "
        figures += f"**{memory:.1f} times** the memory"
        yield f"Ten times the switches and links: {name}", figures, "12 times each", max(time, memory) <= 12


def tenants():
    floor = apart(workloads.idle).megabytes

    def usage(count, hosts):
        return apart(
            workloads.compiling_and_verifying, "evpn", {"leaves": 512, "hosts": hosts, "tenants": count}
        )

    large = usage(1000, 16)
    figures = f"**{large.seconds:.1f} s**, {large.megabytes:,.0f} MB"
    yield "1,000 tenants, with 16 hosts on each pair of leaves", figures, "60 s", large.seconds <= 60
    for hosts in (2, 16):
        small = usage(100, hosts)
        time, memory = large.seconds / small.seconds, (large.megabytes - floor) / (small.megabytes - floor)
        figures = (
            f"**{time:.1f} times** the time (of {small.seconds:.1f} s), **{memory:.1f} times** the memory"
        )
        yield (
            f"The same, beside 100 tenants with {hosts} hosts on each pair",
            figures,
            "12 times each",
            max(time, memory) <= 12,
        )


def commit():
    found = commits.added_rack()
    own, both = found["commit"], found["diff_and_commit"]
    figures = (
        f"**{own['percent']:.2f}%** of a rebuild ({own['seconds'] * 1000:.0f} ms "
        f"against {own['rebuild_seconds']:.1f} s); "
        f"{both['percent']:.2f}% with finding the rows; {found['rows']:,} of {found['rebuild_rows']:,} rows"
    )
    yield "Committing one more rack to `supercluster`", figures, "0.6%", own["percent"] <= 0.6


def batfish():
    work, target = "The built-in engine beside Batfish", "20 times faster"
    if beside_batfish.missing():
        yield work, "there is no Batfish service", target, None
        return
    found = beside_batfish.measure()
    figures = (
        f"**{found.ratio:.0f} times faster**: {found.builtin_seconds:.1f} s "
        f"against {found.batfish_seconds:.0f} s "
        f"({found.clock}), for {found.routes:,} equal routes "
        f"on {found.switches:,} switches. No larger: {found.stopped}"
    )
    yield work, figures, target, found.ratio >= 20


def history():
    found = long_history.measure()
    figures = "; ".join(
        f"`{name}` **{found[name]['ratio']:.2f} times** "
        f"({found[f'{name}, the call alone']['ratio']:.2f} without start-up)"
        for name in ("log", "show", "submit")
    )
    yield (
        "After 10,000 changes, beside 10",
        figures,
        "1.5 times",
        all(found[n]["ratio"] <= 1.5 for n in ("log", "show", "submit")),
    )


def imports():
    argv = [sys.executable, "-X", "importtime", "-m", "netwright_controller", "--help"]
    imported = {
        line.rpartition("|")[2].strip()
        for line in subprocess.run(argv, capture_output=True, text=True, check=True).stderr.splitlines()
    }
    heavy = [name for name in HEAVY if name in imported]
    yield (
        "`--help` imports SQLAlchemy, NAPALM or pybatfish",
        ", ".join(heavy) or "none",
        "none",
        "typer" in imported and not heavy,
    )


TARGETS = {
    each.__name__: each for each in (pyavd, supercluster, scaling, tenants, commit, batfish, history, imports)
}
