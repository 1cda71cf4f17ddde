"""A change, a switch or the whole network, as of a change or a time."""

from collections import Counter
from datetime import datetime

from msgspec.structs import replace

from netwright_compiler.base.diagnostics import suggest
from netwright_compiler.base.errors import BadInput
from netwright_compiler.base.frozen import Frozen
from netwright_compiler.base.listing import natural
from netwright_compiler.base.secret_text import without_secrets
from netwright_compiler.gsc import Gsc
from netwright_compiler.hosts import tenant_hosts
from netwright_compiler.model import Switch
from netwright_controller.changes import Change, ChangeAccepted, Changes, Lineage, Snapshot, checks
from netwright_controller.changes.artifacts import model_parts
from netwright_controller.changes.checks import Checked, Waiver
from netwright_controller.deployments import deployed_changes
from netwright_controller.deployments.events import Adopted, Ending
from netwright_controller.store import Filter, Store


class Details(Frozen, omit_defaults=False):
    change: Change
    is_head: bool
    hash: str
    lineage: Lineage | None  # a rejected change has none
    checks: tuple[Checked, ...]
    waivers: tuple[Waiver, ...]
    deployed_on: tuple[str, ...]  # the targets whose deployed change it is now


class SwitchView(Frozen, omit_defaults=False):
    """A planned or decommissioned switch has no GSC and no config."""

    change: int
    switch: Switch
    gsc: Gsc | None
    config: dict[str, str]


class TenantView(Frozen, omit_defaults=False):
    name: str
    vni: int
    prefixes: tuple[str, ...]
    reaches: tuple[str, ...]
    hosts: tuple[str, ...]


class NetworkView(Frozen, omit_defaults=False):
    change: int
    network: str
    roles: dict[str, int]
    links: int
    gpus: int
    switches: tuple[Switch, ...]
    tenants: tuple[TenantView, ...]


class IntentView(Frozen, omit_defaults=False):
    change: int
    main: str
    files: dict[str, str]  # none if the intent could not be read
    params: dict[str, str]


def details(store: Store, number: int) -> Details:
    changes = Changes(store)
    happened = changes.event(number)
    return Details(
        changes.change(number),
        changes.head() == number,
        changes.record(number).hash,
        happened.lineage if isinstance(happened, ChangeAccepted) else None,
        tuple(checks.results(store, number).values()),
        tuple(checks.waivers(store, number)),
        tuple(target for target, change in deployed_changes(store).items() if change == number),
    )


def switch_at(store: Store, number: int, name: str) -> SwitchView:
    snapshot = Changes(store).snapshot(number)
    path = find_switch(snapshot, name)
    switch = model_parts.decode_switch(store.get(snapshot.tree(snapshot.roots.model)[path])).switch
    gsc, config = snapshot.gscs.get(switch.name), dict(snapshot.configs.get(switch.name, {}))
    if gsc and any(without_secrets(each.text) != each.text for each in gsc.snippets):
        gsc = replace(
            gsc, snippets=tuple(replace(each, text=without_secrets(each.text)) for each in gsc.snippets)
        )
        config = {file: without_secrets(text) for file, text in config.items()}
    return SwitchView(number, switch, gsc, config)


def network_at(store: Store, number: int) -> NetworkView:
    model = Changes(store).snapshot(number).model
    roles = Counter(switch.role for switch in model.switches)
    gpus = sum(switch.gpus for switch in model.switches)
    members = tenant_hosts(model)
    tenants = tuple(TenantView(t.name, t.vni, t.prefixes, t.partners, members[t.name]) for t in model.tenants)
    return NetworkView(number, model.network, dict(roles), len(model.links), gpus, model.switches, tenants)


def intent_at(store: Store, number: int) -> IntentView:
    inputs = Changes(store).inputs(number)
    return IntentView(number, inputs.main, inputs.own_files(), inputs.params)


def find_switch(snapshot: Snapshot, text: str) -> str:
    """The place in the trees of a switch that was given by its hostname or its path."""
    places = {
        model_parts.name_of(path): path
        for path in snapshot.tree(snapshot.roots.model)
        if model_parts.is_switch(path)
    }
    name = text.strip().lower()
    if name not in places:
        name = next((switch.name for switch in snapshot.model.switches if switch.path == name), name)
    if name not in places:
        help = suggest(name, sorted(places, key=natural))
        raise BadInput("unknown-switch", f"change {snapshot.number} has no switch {text!r}", help=help)
    return places[name]


def deployed_at(store: Store, target: str, time: datetime | None) -> int:
    """The change that a target was on record as running."""
    topics = ("rollout.completed", "rollout.rolled-back", "target.adopted")
    found = [r for topic in topics for r in store.search(Filter(topic=topic, target=target, until=time), 1)]
    last = max(found, key=lambda record: record.position).event if found else None
    if isinstance(last, Ending | Adopted) and last.deployment.change:
        return last.deployment.change
    when = f" by {time.isoformat(timespec='seconds')}" if time else ""
    raise BadInput("not-deployed", f"no rollout to {target!r} had completed{when}")
