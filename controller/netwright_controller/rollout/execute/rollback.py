"""How far a rollback can go while some of its switches cannot follow."""

from collections.abc import Iterator

from netwright_controller.rollout.execute.run import Run
from netwright_controller.rollout.execute.steps import runner_toward


def waves_to_undo(run: Run) -> Iterator[int]:
    """The waves to undo, last first. Each is chosen after the caller has tried to undo the one before.

    The waves of an undo group are undone together. Going on without one end of a link would put traffic on a
    link whose ends differ, and leave no drain under which to fix it. So the rollback stops at a stuck switch,
    and where that is known in time it stops before draining, which would only cost capacity.

    It also stops before it gives back what the plan took away first, while a switch may still have what came
    later. That would put a host in its old tenant and its new one.
    """
    sequence, positions = run.sequence, run.positions
    undoable = {
        switch: sequence.last(switch) for switch in sequence.steps
    }  # the last step still to be undone
    changed: dict[int, dict[str, int]] = {}  # by wave: each switch that its group changes, and the first step
    for group in sequence.proposal.plan.undo_groups:
        numbers = range(group.last, group.first - 1, -1)
        changes = (n for n in numbers if sequence.waves[n].action not in ("warm", "drain", "undrain"))
        steps = {switch: step for n in changes for switch, step in sequence.step_numbers[n].items()}
        steps = {switch: step for switch, step in steps.items() if switch not in sequence.swapped}
        changed.update(dict.fromkeys(numbers, steps))

    def is_stuck(switch: str, step: int) -> bool:
        position, flight = positions[switch], positions[switch].flight
        if position.is_known:
            return position.seen.step >= step and position.seen.step > undoable[switch]
        if not flight or flight.step < step or position.seen.step >= step:
            return position.seen.step >= step
        is_timed = runner_toward(run, switch, flight.step).commits and run.switches.has_timer(switch)
        return flight.confirming or not is_timed

    withdrawals = sequence.proposal.plan.withdrawals
    later = (sequence.step_numbers[n] for n in range(len(sequence.waves), withdrawals, -1) if withdrawals)
    added = {switch: step for steps in later for switch, step in steps.items()}  # the first such step

    def may_have(switch: str, step: int) -> bool:
        position = positions[switch]
        is_unread = position.seen.state in ("half-applied", "edited") and position.furthest >= step
        return is_unread or is_stuck(switch, step)

    for number, wave in reversed(sequence.waves.items()):
        if number == withdrawals and any(may_have(*each) for each in added.items()):
            return
        # An undrain that has not passed may be what failed.
        is_due = wave.action == "undrain" and number not in run.progress.passed
        if not is_due and any(is_stuck(*each) for each in changed.get(number, {}).items()):
            return
        yield number
        undoable.update({switch: step - 1 for switch, step in sequence.step_numbers[number].items()})
