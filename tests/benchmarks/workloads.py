"""One stage on one design. Each function is meant for `processes.apart`, and checks what it measured."""

from netwright_compiler import designs
from netwright_compiler.pipeline import compile_network
from netwright_controller.planning.impact import platform_impact
from netwright_controller.planning.plan import Request
from netwright_controller.planning.planner import make_plan
from netwright_twin.verify import verify
from netwright_vendors.api.rendering import render_all
from tests.benchmarks import commits
from tests.benchmarks.processes import Usage, measured, peak_megabytes

# Both import policies gain a first term, and every switch has at least one of the two.
POLICY_EVERYWHERE = """
prefix_lists: {benchmarking: [198.18.0.0/15 le 32]}
policies:
  upper-filtered: [{name: no-benchmarking, action: deny, prefixes: benchmarking}, {include: from-upper}]
  lower-filtered: [{name: no-benchmarking, action: deny, prefixes: benchmarking}, {include: from-lower}]
peerings:
"""
TIERS = {
    "fabric": [("rack", "fabric"), ("fabric", "spine")],
    "supercluster": [
        ("rtsw", "ctsw"),
        ("ctsw", "atsw"),
        ("rack", "fabric"),
        ("fabric", "spine"),
        ("spine", "agg"),
    ],
}


def with_policy_everywhere(design, settings, extra=""):
    peerings = "".join(
        f"  - {{between: [{low}, {high}], import: {{{low}: upper-filtered, {high}: lower-filtered}}}}\n"
        for low, high in TIERS[design]
    )
    return designs.inputs(design, settings, extra=extra + POLICY_EVERYWHERE + peerings)


def idle():
    return Usage(0, peak_megabytes())


def compiling(design, settings):
    return measured(lambda: render_all(compile_network(designs.inputs(design, settings)).gscs))


def verifying(design, settings):
    built = compile_network(designs.inputs(design, settings))

    def work():
        assert verify(built.model, built.gscs, sources=built.sources).passed

    return measured(work)


def compiling_and_verifying(design, settings):
    def work():
        built = compile_network(designs.inputs(design, settings))
        render_all(built.gscs)
        report = verify(built.model, built.gscs, sources=built.sources)
        assert report.passed
        assert report.check("hosts-survive").result == "pass"

    return measured(work)


def planning(design, settings):
    old = compile_network(designs.inputs(design, settings))
    new = compile_network(with_policy_everywhere(design, settings), old.allocations)

    def work():
        plan = make_plan(Request(old.gscs, new.gscs, new.model, platform_impact, old.model)).plan
        assert {name for wave in plan.waves for name in wave.switches} == new.gscs.keys()

    return measured(work)


def committing(design, settings):
    """The first build, into an empty store. Its time is on the clock, because a commit waits for the disk."""
    with commits.Baseline(designs.inputs(design, settings)) as baseline:
        return Usage(baseline.rebuild.seconds["diff"] + baseline.rebuild.seconds["commit"], peak_megabytes())
