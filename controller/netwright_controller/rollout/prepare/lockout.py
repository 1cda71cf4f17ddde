"""Refuses a plan that would lock everyone, or the controller, out of a switch."""

import re
from collections.abc import Iterable

from netwright_compiler.gsc import Gsc
from netwright_controller.rollout.plans import Proposal, Refusal
from netwright_controller.rollout.prepare.inputs import PlanInputs
from netwright_controller.targets import Credential

_AAA = Credential("", "aaa")
_ACCOUNT = re.compile(r"^\s*(?:username|(?:set system login )?user) ([\w.-]+)", re.MULTILINE)
_HOLDS_ACCOUNTS = re.compile(r"username\b|system( login\b| aaa( user\b|$)|$)")


def require_management(inputs: PlanInputs, proposal: Proposal) -> None:
    context, configs = inputs.context, inputs.configs
    for push in proposal.plan.pushes():
        name, runs = push.switch, inputs.start.records[push.switch].runs
        if inputs.switches.is_absent(name) or not (address := context.target.address(name)):
            continue
        platform, gsc = inputs.switches.platform(name), context.target.adapt(context.gscs[push.gsc])
        old = inputs.start.foreign.get(name) or (
            configs.load(runs.config) if runs.config else platform.bootstrap(gsc)
        )
        new = configs.load(proposal.configs[push.gsc].config)
        if gsc.unmanaged:
            new = platform.carry_over(old, new, gsc.unmanaged)
        if not platform.keeps_management(old, new, address):
            raise Refusal(
                "management-path",
                f"{name}: the config would drop {address}, through which the switch is reached",
                help="keep that address in the intent's management section, or list its port as unmanaged",
            )


def require_logins(inputs: PlanInputs, proposal: Proposal) -> None:
    context, start = inputs.context, inputs.start
    for name, digest in proposal.plan.final_gscs().items():
        if "users" in inputs.switches.platform(name).capabilities.features:
            record = start.records[name]
            was = start.swapped.get(name, record.runs.gsc)
            old, new = (context.target.adapt(context.gscs[each]) for each in (was, digest))
            foreign = start.foreign[name].values() if record.kind == "adopted" else ()
            require_login(old, new, foreign, context.target.credentials(name))


def require_login(old: Gsc, new: Gsc, foreign: Iterable[str], own: Iterable[Credential]) -> None:
    """For a platform whose accounts are part of its config.

    `foreign` is the text of a config that Netwright did not write, and `own` is how the controller logs in.
    """
    if any(_HOLDS_ACCOUNTS.match(section) for section in new.unmanaged):
        return
    was, now, used = _logins(old) | _in_text(foreign), _logins(new), set(own)
    if was and not now:
        raise Refusal(
            "lockout",
            f"{new.name}: the config would leave no way to log in as an administrator",
            help="keep a user with a password or a key, or an AAA server, in the intent's management section",
        )
    # An account that the switch does not hold is one that an AAA server vouches for. Junos always has root.
    if used and used.isdisjoint(was) and all(each.user != "root" for each in used):
        used.add(_AAA)
    if not used.isdisjoint(was) and used.isdisjoint(now):
        user = max(each.user for each in used)
        raise Refusal(
            "lockout",
            f"{new.name}: the config would remove the login of {user}, which the controller uses",
            help="add the new login in one change, switch the inventory to it, then remove the old one",
        )


def _logins(gsc: Gsc) -> set[Credential]:
    admins = [user for user in gsc.management.users if user.role == "admin"]
    return {
        *(Credential(user.name, "password") for user in admins if user.password),
        *(Credential(user.name, "key") for user in admins if user.ssh_keys),
        *([_AAA] if gsc.management.aaa else []),
        *_in_text(snippet.text for snippet in gsc.snippets),
    }


def _in_text(texts: Iterable[str]) -> set[Credential]:
    """Native text is read for names alone, so each account is assumed to have a password and a key."""
    names = {name for text in texts for name in _ACCOUNT.findall(text)}
    return {Credential(name, means) for name in names for means in ("password", "key")}
