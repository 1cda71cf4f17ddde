"""From GSCs to native configs, through the capability gate and the native gate."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from netwright_compiler.diagnostics import Diagnostic, IntentError
from netwright_compiler.errors import NetwrightError
from netwright_compiler.gsc import AsPathList, CommunityList, Gsc, PeerGroup, Policy, PrefixList
from netwright_compiler.sources import Sources
from netwright_vendors import features, registry
from netwright_vendors.platform import BatchChecker, Config, Platform, Unrenderable

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_.-]*")
_SHOWN = 10


class _Refusal(NamedTuple):
    """Equal for every switch that has the same problem, so that it is reported once."""

    code: str
    cause: str
    help: str
    role: str
    feature: str = ""


def render_all(
    gscs: Mapping[str, Gsc], sources: Sources | None = None, files: Mapping[str, str] | None = None
) -> dict[str, Config]:
    """Each switch's config, or one error that holds everything the platforms refuse.

    `files` are the intent's, by name, for the error to quote.
    """
    configs: dict[str, Config] = {}
    refused: dict[_Refusal, list[str]] = defaultdict(list)
    by_platform: dict[str, dict[str, Config]] = defaultdict(dict)
    for name, gsc in gscs.items():
        platform = registry.platform(gsc.platform)
        refusals = list(_refusals(gsc, platform))
        if not refusals:
            try:
                configs[name] = by_platform[gsc.platform][name] = platform.render(gsc)
            except Unrenderable as error:
                refusals.append(_Refusal(error.code, error.message, error.help, gsc.role, error.feature))
        for refusal in refusals:
            refused[refusal].append(name)
    if refused:
        raise IntentError([_diagnostic(*each, sources, files or {}) for each in refused.items()], "platform")
    _native_gate(by_platform)
    return configs


def _diagnostic(
    refusal: _Refusal, switches: list[str], sources: Sources | None, files: Mapping[str, str]
) -> Diagnostic:
    at = sources.feature(switches[0], refusal.feature) if sources else None
    excerpt = "".join(files.get(at.file, "").split("\n")[at.line - 1 : at.line]) if at else ""
    return Diagnostic(
        refusal.code, f"{switches[0]}: {refusal.cause}", at, refusal.help, excerpt, len(switches) - 1
    )


def _refusals(gsc: Gsc, platform: Platform) -> Iterator[_Refusal]:
    limits = platform.capabilities
    for feature in features.lacking(gsc, limits.features):
        cause = f"{platform.name} cannot render {feature} ({features.FEATURES[feature].summary})"
        help = "remove the feature, or choose a platform that `netwright platforms` lists for it"
        yield _Refusal("unsupported-feature", cause, help, gsc.role, feature)
    if len(gsc.name) > limits.max_hostname:
        cause = f"a hostname on {platform.name} holds at most {limits.max_hostname} characters"
        yield _Refusal("platform-name", cause, "shorten the block and role names, or pin a name", gsc.role)
    groups = gsc.bgp.groups if gsc.bgp else ()
    named: list[PeerGroup | Policy | PrefixList | CommunityList | AsPathList]
    named = [*groups, *gsc.policies, *gsc.prefix_lists, *gsc.community_lists, *gsc.as_path_lists]
    for item in named:
        if len(item.name) > limits.max_name:
            fault = f"is longer than the {limits.max_name} characters that {platform.name} allows"
        elif item.name.lower() in limits.reserved:
            fault = f"is a reserved word on {platform.name}"
        elif not _NAME.fullmatch(item.name):
            fault = "must start with a letter and hold only letters, digits and _.-"
        else:
            continue
        yield _Refusal("platform-name", f"the name {item.name!r} {fault}", "choose another name", gsc.role)


def _native_gate(by_platform: Mapping[str, Mapping[str, Config]]) -> None:
    faults: list[str] = []
    for name, configs in by_platform.items():
        platform = registry.platform(name)
        found: Mapping[str, Sequence[str]]
        if isinstance(platform, BatchChecker):
            found = platform.check_all(configs)
        else:
            found = {switch: platform.check(config) for switch, config in configs.items()}
        faults += [f"{switch} ({name}): {fault}" for switch, each in found.items() for fault in each]
    if faults:
        more = [f"and {len(faults) - _SHOWN} more"] if len(faults) > _SHOWN else []
        raise NetwrightError(
            "native-config",
            "\n  ".join(["rendered config failed its platform's check", *faults[:_SHOWN], *more]),
            help="mend the snippet that holds the line; if none does, the renderer is at fault",
        )
