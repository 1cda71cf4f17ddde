"""From GSCs to native configs, checking capabilities before rendering and syntax after it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from netwright_compiler.base.diagnostics import Diagnostic, IntentError
from netwright_compiler.base.errors import BadInput, NetwrightError
from netwright_compiler.base.listing import some
from netwright_compiler.base.sources import Location, Sources
from netwright_compiler.base.spelling import closest
from netwright_compiler.gsc import AsPathList, CommunityList, Gsc, Hardware, PeerGroup, Policy, PrefixList
from netwright_compiler.locating import locate_value
from netwright_vendors.api import features, registry
from netwright_vendors.api.platform import BatchChecker, Config, Platform, Unrenderable

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_.-]*")
_SHOWN = 10


class _Refusal(NamedTuple):
    """Equal for every switch that has the same problem from the same line, so that it is reported once."""

    code: str
    cause: str
    help: str
    at: Location | None


def render_all(
    gscs: Mapping[str, Gsc], sources: Sources | None = None, files: Mapping[str, str] | None = None
) -> dict[str, Config]:
    """Each switch's config, or one error that holds everything the platforms refuse.

    `files` are the intent's, by name, for the error to quote.
    """
    configs: dict[str, Config] = {}
    refused: dict[_Refusal, list[str]] = defaultdict(list)
    by_platform: dict[str, dict[str, Config]] = defaultdict(dict)
    sources = sources or Sources()
    unknown, lacking = _vet_platforms(gscs)
    for name, gsc in gscs.items():
        if missing := unknown.get(gsc.platform):
            if (at := sources.setting(name, "platform")) is None:  # the caller chose it, not the intent
                raise missing
            refused[_Refusal(missing.code, missing.message, missing.help, at)].append(name)
            continue
        platform = registry.platform(gsc.platform)
        refusals = list(_feature_refusals(gsc, platform, sources)) if lacking[gsc.platform] else []
        refusals += _name_refusals(gsc, platform, sources)
        if not refusals:
            try:
                configs[name] = by_platform[gsc.platform][name] = platform.render(gsc)
            except Unrenderable as error:
                at = locate_value(gsc, sources, error.feature, error.item)
                refusals.append(_Refusal(error.code, error.message, error.help, at))
        for refusal in refusals:
            refused[refusal].append(name)
    rendered = [gscs[name] for name in configs]
    for across in (_segment_refusals, _bundle_refusals, _balancing_refusals):
        for name, refusal in across(rendered, sources):
            refused[refusal].append(name)
    if refused:
        raise IntentError([_diagnostic(*each, files or {}) for each in refused.items()], "platform")
    _check_syntax(by_platform)
    return configs


def _vet_platforms(gscs: Mapping[str, Gsc]) -> tuple[dict[str, BadInput], dict[str, list[str]]]:
    """Each unknown platform's error, and what each other one lacks. One search covers all its switches."""
    unknown, lacking = {}, {}
    for name in dict.fromkeys(gsc.platform for gsc in gscs.values()):
        try:
            supported = registry.platform(name).capabilities.features
            switches = [gsc for gsc in gscs.values() if gsc.platform == name]
            lacking[name] = features.lacking_anywhere(switches, supported)
        except BadInput as error:
            if error.code != "unknown-platform":  # a broken one is no fault of the intent
                raise
            unknown[name] = error
    return unknown, lacking


def _diagnostic(refusal: _Refusal, switches: list[str], files: Mapping[str, str]) -> Diagnostic:
    code, cause, help, at = refusal
    excerpt = "".join(files.get(at.file, "").split("\n")[at.line - 1 : at.line]) if at else ""
    return Diagnostic(code, f"{switches[0]}: {cause}", at, help, excerpt, len(switches) - 1)


def _feature_refusals(gsc: Gsc, platform: Platform, sources: Sources) -> Iterator[_Refusal]:
    for feature in features.lacking(gsc, platform.capabilities.features):
        known = features.FEATURES.get(feature)
        summary = known.summary if known else "a field of the GSC that it does not declare"
        cause = f"{platform.name} cannot render {feature} ({summary})"
        help = "remove the feature, or choose a platform that `netwright platforms` lists for it"
        yield _Refusal("unsupported-feature", cause, help, sources.feature(gsc.name, feature))


def _segment_refusals(gscs: Sequence[Gsc], sources: Sources) -> Iterator[tuple[str, _Refusal]]:
    """Two switches that gave one bond different ids would each flood to it, and send its floods back."""
    platforms: dict[str, str] = {}
    for gsc in gscs:
        others = {platforms.setdefault(lag.segment.esi, gsc.platform) for lag in gsc.lags if lag.segment}
        for other in sorted(others - {gsc.platform}):
            if len({registry.platform(each).capabilities.esi_type for each in (other, gsc.platform)}) > 1:
                cause = f"{gsc.platform} and {other} cannot share a bond, as their segment ids differ in type"
                help = "give both switches of the pair one platform, or use routed hosts with `bgp`"
                yield (
                    gsc.name,
                    _Refusal("unsupported-feature", cause, help, sources.feature(gsc.name, "multihoming")),
                )


def _bundle_refusals(gscs: Sequence[Gsc], sources: Sources) -> Iterator[tuple[str, _Refusal]]:
    """A VLAN-aware bundle puts the VNI in its routes' Ethernet tag, where a VLAN-based switch has 0."""
    stretched = [(gsc, vlan.id, vlan.vni.id) for gsc in gscs for vlan in gsc.vlans if vlan.vni]
    others = {vni: gsc for gsc, _, vni in stretched if not registry.profile(gsc.platform).bundles_vlans}
    for gsc, vlan, vni in stretched:
        if (other := others.get(vni)) and registry.profile(gsc.platform).bundles_vlans:
            cause = f"{gsc.platform} cannot stretch VLAN {vlan} to {other.name}, which runs {other.platform}"
            help = "give the subnet's switches one platform, or make it `routed`"
            at = sources.feature(gsc.name, "stretched-subnets")
            yield gsc.name, _Refusal("unsupported-feature", cause, help, at)


def _balancing_refusals(gscs: Sequence[Gsc], sources: Sources) -> Iterator[tuple[str, _Refusal]]:
    balancing = {gsc.name: gsc for gsc in gscs if gsc.roce and gsc.roce.load_balancing != "hash"}
    rendered = {gsc.name for gsc in gscs} if balancing else set()
    for gsc in balancing.values():
        if not registry.profile(gsc.platform).balances_in_pairs:
            continue
        peers = {port.peer for port in gsc.ports if port.lossless and port.kind == "network"} & rendered
        if any(peer not in balancing or balancing[peer].platform != gsc.platform for peer in peers):
            cause = f"{gsc.platform} balances load only toward switches that run it with load balancing too"
            help = "give both ends of its lossless links this platform and load balancing, or use `hash`"
            at = sources.feature(gsc.name, "load-balancing")
            yield gsc.name, _Refusal("unsupported-feature", cause, help, at)


def _name_refusals(gsc: Gsc, platform: Platform, sources: Sources) -> Iterator[_Refusal]:
    limits = platform.capabilities
    if len(gsc.name) > limits.max_hostname:
        cause = f"a hostname on {platform.name} holds at most {limits.max_hostname} characters"
        help = "shorten the block and role names, or pin a name"
        yield _Refusal("platform-name", cause, help, sources.switch(gsc.name))
    if stray := _misspelt_platform(gsc.hardware, platform.name):
        cause = f"{gsc.hardware.model} has `names` for `{stray}`, which is no platform"
        help = f"did you mean `{platform.name}`?"
        yield _Refusal("platform-name", cause, help, sources.feature(gsc.name, "hardware"))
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
        at = sources.definition(type(item).__name__, item.name) or sources.role(gsc.role)
        yield _Refusal("platform-name", f"the name {item.name!r} {fault}", "choose another name", at)


@lru_cache(maxsize=256)
def _misspelt_platform(hardware: Hardware, platform: str) -> str:
    """Any other unknown name may be that of a platform which is installed elsewhere."""
    named = {each.platform.partition("@")[0] for group in hardware.groups for each in group.names}
    strays = (name for name in sorted(named) if name != platform and closest(name, [platform]))
    return next((name for name in strays if name not in registry.names()), "")


def _check_syntax(by_platform: Mapping[str, Mapping[str, Config]]) -> None:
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
        raise NetwrightError(
            "native-config",
            "rendered config failed its platform's check\n  " + some(faults, "\n  ", _SHOWN),
            help="mend the snippet that holds the line; if none does, the renderer is at fault",
        )
