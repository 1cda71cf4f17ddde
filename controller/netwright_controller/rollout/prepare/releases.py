"""Refuses a plan that would send a switch a config for another release than it runs.

Its driver would refuse that too, but only after the earlier waves had changed other switches.
"""

from collections.abc import Iterable

from netwright_compiler.base.listing import some
from netwright_compiler.gsc import Gsc
from netwright_controller.rollout.plans import Refusal
from netwright_controller.rollout.prepare.inputs import PlanInputs
from netwright_vendors.api import registry

_HELP = (
    "give each switch the `release` that it runs, in a change of its own, and name one that has been "
    "upgraded with --repair SWITCH"
)


def require_same_release(inputs: PlanInputs, pushed: Iterable[Gsc]) -> None:
    identities = inputs.configs.switches.identities.items()
    # A simulated switch reports no release, and that of one which is to be replaced does not count.
    running = {n: each.release for n, each in identities if each.release and n not in inputs.start.swapped}
    faults = {}
    for gsc in map(inputs.context.target.adapt, pushed):
        judge = registry.profile(gsc.platform).release_fault
        if judge and gsc.name in running and (fault := judge(gsc.release, running[gsc.name])):
            faults[gsc.name] = f"{gsc.name}: {fault}"
    if faults:
        raise Refusal("release", some(sorted(faults.values()), "; "), help=_HELP)
