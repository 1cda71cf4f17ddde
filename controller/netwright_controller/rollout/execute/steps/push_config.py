"""The step that replaces a switch's config, under its revert timer where it has one."""

from contextlib import suppress

from netwright_compiler.base.errors import NetwrightError
from netwright_controller.changes import decode_config
from netwright_controller.deployments import Version
from netwright_controller.rollout.devices import spare_ports
from netwright_controller.rollout.execute.run import Run, Stop, reasons
from netwright_controller.rollout.execute.steps.runner import StepRunner
from netwright_controller.targets import Simulated
from netwright_vendors.api import secrets
from netwright_vendors.api.device import Device
from netwright_vendors.api.platform import Config


class ConfigPusher(StepRunner):
    commits = True

    def prepare(self, running: Config, step: int, *, restoring: bool) -> Config:
        run, switch, target = self.run, self.switch, self.run.context.target
        platform, gsc = run.switches.platform(switch), run.gsc(switch, step)
        # A backup holds the secrets of its time, and those that Netwright never managed.
        backup = restoring and run.positions[switch].backups.get(step)
        config = (
            run.context.key.open(switch, run.store.get(backup))
            if backup
            else stored_config(run, switch, step)
        )
        if backup:
            # A switch that hides a secret shows its name. Without its value, the driver says if it is needed.
            with suppress(NetwrightError):
                config = secrets.resolve(config, run.switches.secret)
        run.switches.conceal(platform.secret_values(config))
        if unmanaged := target.adapt(gsc).unmanaged:
            config = platform.carry_over(running, config, unmanaged)
        address = "" if restoring else target.address(switch)
        if address and not platform.keeps_management(running, config, address):
            message = f"{switch}: the config would drop {address}, which is in use"
            raise NetwrightError("management-path", message)
        if not restoring:
            spare_ports.require_consent(run.switches, run.sequence, switch, step, config)
        target.register(gsc, config)
        self._config = config
        return config

    def apply(self, device: Device, name: str) -> None:
        device.commit(self._config, name=name, revert_in=self.run.rules.timer, lease=self.run.lease)

    undo = apply  # `prepare` has loaded the earlier config

    def verify(self, running: Config) -> bool:
        return self.run.switches.matcher.runs(running, self.run.sequence.version(self.switch, self.number))


def stored_config(run: Run, switch: str, step: int) -> Config:
    """With its secrets filled in."""
    if not (stored := run.sequence.versions[switch][step].config):
        raise NetwrightError("no-backup", f"{switch}: what it ran before the rollout was never backed up")
    return secrets.resolve(decode_config(run.store.get(stored)), run.switches.secret)


def kept_old_secrets(run: Run, old: Version, new: Version, sent: Config, shown: Config) -> bool:
    """Whether `new` has other secrets than `old`, and the switch still shows those of `old`.

    Versions mask secrets, and a switch may show them only encrypted, so comparing versions cannot tell.
    """
    switches, matcher, gsc = run.switches, run.switches.matcher, run.context.gscs[new.gsc]
    fingerprint = matcher.measure(shown, gsc)[1]
    if not (fingerprint and old.config and new.config) or fingerprint != old.fingerprint:
        return False
    wanted = matcher.measure(sent, gsc)[1]
    if wanted == fingerprint:
        return False
    before, after = (decode_config(run.store.get(each.config)) for each in (old, new))
    if set(secrets.names(after)) <= set(secrets.names(before)):
        return False
    # The inventory may have dropped the old secret, and a new name may stand for the old value.
    with suppress(NetwrightError):
        return matcher.measure(secrets.resolve(before, switches.secret), gsc)[1] != wanted
    return bool(switches.platform(gsc.name).diff(sent, shown, run.context.target.adapt(gsc).unmanaged).text)


def check_all_switches(run: Run) -> None:
    """Before the first write, raises `Stop` for an unsupported release, a missing secret and the like."""
    switches, sequence = run.switches, run.sequence
    if run.progress.touched or isinstance(run.context.target, Simulated):
        return

    def vet(switch: str) -> None:
        config = stored_config(run, switch, -1)
        switches.compare(switch, config)
        spare_ports.require_consent(run.switches, sequence, switch, sequence.last(switch), config)

    present = [switch for switch in sequence.proposal.plan.final_gscs() if switch not in sequence.swapped]
    _, errors = switches.each("vetting", present, vet, run.tick)
    for error in errors.values():
        raise Stop(error.code, reasons(errors), error.help)
