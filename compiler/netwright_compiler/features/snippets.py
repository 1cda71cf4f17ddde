"""The operator's own native text, and the sections of a config that are left as the switch has them."""

import contextlib
import ipaddress
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from netwright_compiler import gsc
from netwright_compiler.features.feature import Feature, Switch
from netwright_compiler.features.provenance import Entries, SwitchSources, Variant, given
from netwright_compiler.gsc.prefix_rules import matches
from netwright_compiler.intent import values as v
from netwright_compiler.intent.decoding import Keys, Section, key
from netwright_compiler.intent.values import Network

if TYPE_CHECKING:
    from netwright_compiler.topology.parts import Device

_PREFIX = r"(?P<prefix>[0-9a-f]*[.:][0-9a-f.:]+(?:/\d+|[ \t]+(?:255|0)\.[\d.]+)?)"
# This is `ip route` on most platforms and in Linux, and `route` in Junos's `static`.
_STATIC = re.compile(
    r"(?<![\w-])ro(?:u|ut|ute)?[ \t]+(?:(?:add|replace|blackhole|unreachable|prohibit|vrf default)[ \t]+)*"
    + _PREFIX,
    re.IGNORECASE,
)
_IN_JSON = re.compile(rf'(?:"prefix"\s*:\s*"|[{{,]\s*"(?:default\|)?){_PREFIX}"', re.IGNORECASE)
_JSON_SECTION = re.compile(r'"(?:STATIC_ROUTE|staticRoutes\w*)"')
# Comments, and routes in another table than the main one.
_NOT_IN_FORCE = re.compile(
    r"^vrf (?!(?:context )?default(?!\S))[^\n]*(?:\n[ \t].*)*"
    r"|^.*(?<![\w-])(?:vrf|routing-instances) (?!default(?!\S)).*"
    r"|\bdescription [^\n;]*|^[ \t]*(?:[!#]|no ).*",
    re.MULTILINE,
)


class UnmanagedSettings(Keys):
    unmanaged: tuple[v.Line, ...] = key("Native sections that are left as the switch has them.", ())


class Snippet(Section):
    name: v.Label = key("Names it in configs and reports.")
    platform: v.Label = key("It applies only to switches of this platform.")
    switches: v.Selector = key("By default, all of them.", "")
    text: v.NativeText = key("The native config.", "")
    source: v.Prose = key("A file that holds the text.", "")
    file: v.Word = key("The platform's file that takes it; by default the main one.", "")
    routes: tuple[v.Rule, ...] = key("The routes that it adds or redirects, which checks then expect.", ())


class SnippetFeature(Feature):
    def check(self) -> None:
        for snippet, text in self.context.intent.snippets.items():
            is_printable = "".join(text.split()).isprintable()
            if snippet.check_one_of(("text", "source"), self.problems) and not is_printable:
                message = "the snippet holds a control character"
                self.problems.add("bad-value", message, snippet.at, "remove it")

    def prepare(self) -> None:
        """Refuses a static route that takes traffic from the network's routes, unless it is declared.

        Health checks compare the routes that switches have learned, so they would not see a static one.
        """
        rules = [rule for peer in self.document.external.values() for rule in peer.accept]
        ours = [*self.context.plan.pools, *(ipaddress.ip_network(rule.prefix) for rule in rules)]
        for snippet, text in self.context.intent.snippets.items():
            for route in _static_routes(text):
                around = next((each for each in ours if v.lies_in(route, each)), None)
                if around and not any(matches(rule, str(route)) for rule in snippet.routes):
                    message = f"the snippet {snippet.name} routes {route}, which takes traffic from {around}"
                    help = f'if that is meant, list it in the snippet: `routes: ["{route}"]`'
                    self.problems.add_unless_excused("snippet-route", message, snippet.at, help)

    @cached_property
    def _selected(self) -> "dict[Device, list[Snippet]]":
        found = defaultdict(list)
        for snippet in self.document.snippets:
            for device in self.context.selectors.devices(snippet.switches or "*", snippet.where("switches")):
                if snippet.platform == (self.context.platform or device.settings.platform):
                    found[device].append(snippet)
        return found

    def build(self, switch: Switch) -> None:
        texts = self.context.intent.snippets
        switch.device.snippets = tuple(self._selected.get(switch.device, ()))
        snippets = [each.to_struct(gsc.Snippet, text=texts[each]) for each in switch.device.snippets]
        switch.fields.update(snippets=tuple(snippets), unmanaged=switch.device.settings.unmanaged)

    def record_switch(self, switch: Switch, config: gsc.Gsc, /) -> Entries:
        found = given(switch.device.settings, {"unmanaged": "unmanaged"})
        for snippet in reversed(switch.device.snippets):
            found["snippets"] = found[f"snippets {snippet.name}"] = snippet.at
        return found

    @staticmethod
    def provenance(config: gsc.Gsc, sources: SwitchSources, /) -> list[Variant]:
        places = {each: sources.member("snippets", each.name) for each in config.snippets}
        return Variant.of_list(config, "snippets", places)


def _static_routes(text: str) -> Iterator[Network]:
    if section := _JSON_SECTION.search(text):
        found = _IN_JSON.finditer(text, section.end())
    else:
        found = _STATIC.finditer(_NOT_IN_FORCE.sub("", text))
    for match in found:
        with contextlib.suppress(ValueError):
            yield ipaddress.ip_network("/".join(match["prefix"].split()), strict=False)
