"""Plays the technician on a simulated fleet, and refuses to touch what carries traffic."""

from netwright_controller import rollout
from netwright_controller.planning import ends_of

WAITING = ("recable", "swap-hardware")


def in_use(fleet):
    """The ports by which some switch routes to another's hosts, each with the switch that it leads to."""
    network = fleet.network
    services = {prefix for gsc in network.gscs.values() for prefix in gsc.services}
    senders = [name for name, node in network.nodes.items() if node.gsc.services]
    found = {}
    for prefix in services:
        waiting, seen = list(senders), set()
        while waiting:
            if (name := waiting.pop()) not in seen and prefix not in network.gscs[name].services:
                seen.add(name)
                for port in network.gscs[name].ports:
                    if port.name in network.table(name).get(prefix, ()):
                        found[name, port.name] = port.peer
                        waiting.append(port.peer)
    return found


def touches_traffic(fleet, work):
    """What a work order would unplug that is in use. A cable that is already as ordered is left alone."""
    used = in_use(fleet)
    for item in (item for item in work if item.before):
        if item.action == "replace":
            yield from (end for end, peer in used.items() if peer == item.before.a)
        else:
            yield from (
                end for end in ends_of(item.before) if used.get(end) in (item.before.a, item.before.b)
            )


def carry_out(world, outcome, *, outage=False):
    """Does each order and resumes. Returns how the rollout ends, and the orders."""
    orders = []
    while outcome.code in WAITING:
        assert outcome.work_order not in orders, outcome.reason
        assert outage or not list(touches_traffic(world.fleet, outcome.work))
        assert not world.timers()
        orders.append(outcome.work_order)
        rollout.recable(world.context())
        outcome = rollout.resume(world.context())
    return outcome, orders
