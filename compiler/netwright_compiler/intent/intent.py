"""The schema gate: the input files, read and merged into one intent whose names are all defined."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from netwright_compiler.base.diagnostics import Problems, suggest
from netwright_compiler.base.sources import Location
from netwright_compiler.features.snippets import Snippet
from netwright_compiler.intent import pins
from netwright_compiler.intent.decoding import Decoder, Section, overlaid
from netwright_compiler.intent.expressions import Scope
from netwright_compiler.intent.inputs import LIBRARY, PRELUDE, Inputs, parse, resolve
from netwright_compiler.intent.literal_secrets import refuse_literal_secrets
from netwright_compiler.intent.models import Models
from netwright_compiler.intent.reader import Node, read_library
from netwright_compiler.intent.sections import BlockType, Document, LinkOverride, Override, Require, Settings
from netwright_compiler.intent.values import Misread, Percentage, integer

SCHEMA_VERSION = 1
_REQUIRED = {
    "schema": f"add `schema: {SCHEMA_VERSION}`",
    "network": "add `network: dc1`",
    "build": "add `build: BLOCK`, naming the entry of `blocks` that is the whole network",
}
PATTERNS = ("bipartite", "cyclic", "ring", "mesh")
REQUIREMENT_KINDS = ("reachable", "isolated", "paths", "capacity", "prefix")
Places = dict[tuple[str, str], Location]  # where each named entry of each section is defined
Arguments = Mapping[str, tuple[Node, Scope]]


@dataclass
class Intent:
    document: Document
    scope: Scope
    places: Places
    overrides: list[tuple[str, Override, Location]]  # with their selectors, those from CSV files too
    links: list[LinkOverride]
    snippets: dict[Snippet, str]  # each with its text, which may come from a file
    _templates: dict[str, Node]
    _problems: Problems
    _instances: dict[tuple[str, str], tuple[BlockType, Scope]] = field(default_factory=dict)

    def all_settings(self) -> list[Settings]:
        """Every section that gives settings to switches: the defaults, the roles and the overrides."""
        return [
            self.document.defaults,
            *self.document.roles.values(),
            *(each for _, each, _ in self.overrides),
        ]

    def block(self, kind: str, arguments: Arguments) -> tuple[BlockType, Scope]:
        """A kind of block as it is with these values for its parameters."""
        template = self._templates[kind]
        defaults = template.child("params").entries()
        own: dict[str, tuple[Node, Scope | None]] = {name: (node, None) for name, node in defaults.items()}
        for name, (node, outer) in arguments.items():
            if name not in own:
                message = f"the block `{kind}` has no parameter `{name}`"
                help = suggest(name, own)
                if name in self.scope.names() and not template.at.file.startswith(LIBRARY):
                    entry = f"{name}: ${name}"
                    add = f"`{entry}` to the `params` of" if own else f"`params: {{{entry}}}` to"
                    help = f"`with` sets only a block's own parameters: add {add} the block `{kind}`"
                self._problems.stop("unknown-name", message, node.at, help)
            try:
                value = outer.expand(node)
                if isinstance(value.value, list):
                    value = Node([outer.expand(item) for item in value.value], value.at)
                own[name] = value, outer
            except Misread as error:
                self._problems.stop(error.code, str(error), node.at, error.help)
        identity = kind, repr([(name, own[name][0].plain()) for name in sorted(arguments)])
        if identity not in self._instances:
            scope = Scope(own, self.scope)
            block = Decoder(scope, self._problems).section(template, BlockType) or BlockType()
            self._instances[identity] = block, scope
        return self._instances[identity]

    def checked_block(self, kind: str, arguments: Arguments) -> tuple[BlockType, Scope]:
        known = len(self._instances)
        block, scope = self.block(kind, arguments)
        if len(self._instances) > known:
            self._problems.check()
            check_block(block, self.document, self._problems)
            self._problems.check()
        return block, scope


def read_intent(inputs: Inputs, problems: Problems) -> Intent:
    """Reads on past most errors, so the intent is complete only if `problems` has none afterwards."""
    roots = dict(_files(inputs, problems))
    refuse_literal_secrets(inputs, roots, problems)
    main = roots[inputs.main]
    if not isinstance(main.value, dict):
        help = "start from `netwright init leaf-spine DIR`"
        problems.stop("bad-value", f"{inputs.main} holds no sections, so it is not an intent", main.at, help)
    scope = _parameters(inputs, roots, problems)
    for root in roots.values():
        _check_version(root, scope, problems)
    for name, help in _REQUIRED.items():
        if not any(root.child(name).items() for root in roots.values()):
            problems.add("missing-key", f"the intent lacks `{name}`", None, help)

    decoder = Decoder(scope, problems)
    documents, models = [], Models(inputs.files, problems)
    templates: dict[str, Node] = {}
    for name, root in roots.items():
        outline = _without_block_bodies(root, templates)
        shared = _library_document(name, inputs.files[name]) if name.startswith(LIBRARY) else None
        document = shared or decoder.section(outline, Document) or Document()
        documents.append(replace(document, hardware=models.completed(document.hardware)))
    document, places = _merged(documents, problems)
    overrides = [(text, each, places["overrides", text]) for text, each in document.overrides.items()]
    links = list(document.links)
    for root in roots.values():
        for reference in root.child("pins").items():
            if isinstance(reference.value, str):
                name = resolve(reference)
                pins.read(name, inputs.files[name], decoder, problems, overrides, links)
    texts = {
        each: inputs.files.get(resolve(source), "")
        if each.source and (source := each.node.get("source"))
        else each.text
        for each in document.snippets
    }
    intent = Intent(document, scope, places, overrides, links, texts, templates, problems)
    # A library's blocks are checked when they are used: an intent need not define the roles of the others.
    own = [kind for kind in document.blocks if not places["blocks", kind].file.startswith(LIBRARY)]
    blocks = [intent.block(kind, {})[0] for kind in own]
    check_document(document, intent.all_settings(), links, problems)
    for block in blocks:
        check_block(block, document, problems)
    return intent


def _files(inputs: Inputs, problems: Problems) -> Iterator[tuple[str, Node]]:
    """Each file after those that it imports."""
    seen: set[str] = set()

    def visit(name: str) -> Iterator[tuple[str, Node]]:
        if name in seen:
            return
        seen.add(name)
        if name not in inputs.files:
            problems.stop("missing-file", f"the inputs lack {name}", None, "load the intent again")
        root = parse(name, inputs.files[name], problems)
        for reference in root.child("imports").items():
            if isinstance(reference.value, str):
                yield from visit(resolve(reference))
        yield name, root

    for name in (*PRELUDE, inputs.main):
        yield from visit(name)


@lru_cache(maxsize=32)
def _library_document(name: str, text: str) -> Document | None:
    """None if reading it needs an intent's parameters."""
    problems = Problems({})
    outline = _without_block_bodies(read_library(name, text), {})
    document = Decoder(Scope({}), problems).section(outline, Document)
    return None if problems.count() else document


def _check_version(root: Node, scope: Scope, problems: Problems) -> None:
    """Before the rest is read, as a later language would give many errors that all have this one cause."""
    if (node := root.get("schema")) is None:
        return
    try:
        version = integer(str(scope.expand(node).value).strip())
    except ValueError:
        return  # the decoder says what is wrong with it
    if version != SCHEMA_VERSION:
        message = f"the file has schema {version}, and this release reads schema {SCHEMA_VERSION}"
        help = f"upgrade Netwright, or write `schema: {SCHEMA_VERSION}`"
        problems.stop("schema-version", message, node.at, help)


def _parameters(inputs: Inputs, roots: Mapping[str, Node], problems: Problems) -> Scope:
    params: dict[str, Node] = {}
    for root in roots.values():
        params |= root.child("params").entries()
    for name, text in inputs.params.items():
        if name not in params:
            message = f"--set names `{name}`, which is no parameter"
            problems.add("unknown-name", message, None, suggest(name, params))
        else:
            at = params[name].at
            items = [Node(item.strip(), at) for item in text.strip("[]").split(",") if item.strip()]
            params[name] = Node(items if text.startswith("[") else text, at)
    return Scope({name: (node, None) for name, node in params.items()})


def _without_block_bodies(root: Node, templates: dict[str, Node]) -> Node:
    """A block is read later, once for each set of values that its parameters take."""
    blocks = root.get("blocks")
    if blocks is None or not isinstance(blocks.value, dict):
        return root
    templates |= {name.strip().lower(): node for name, node in blocks.value.items()}
    names = Node({name: Node({}, node.at) for name, node in blocks.value.items()}, blocks.at, blocks.keys)
    return Node({**root.entries(), "blocks": names}, root.at, root.keys)


def _merged(documents: Iterable[Document], problems: Problems) -> tuple[Document, Places]:
    """Lists add up, and a later file's plain keys win. A name is defined once, or replaces the library's."""
    places: Places = {}
    values: dict[str, Any] = {}
    nodes: dict[str, Node] = {}

    def define(section: str, name: str, at: Location) -> None:
        first = places.get((section, name))
        if first and section != "params" and not first.file.startswith(LIBRARY):
            help = "rename one, or give each a version: pod@1, pod@2" if section == "blocks" else "keep one"
            problems.add("duplicate-key", f"`{name}` is also defined at {first}", at, help)
        places[section, name] = at

    for document in documents:
        for section in document.given:
            value, earlier = getattr(document, section), values.get(section)
            nodes[section] = node = document.node.entries()[section]
            if isinstance(value, dict):
                keys = {name.strip().lower(): at for name, at in node.keys.items()}
                for name in value:
                    define(section, name, keys.get(name, node.at))
                value = (earlier or {}) | value
            elif isinstance(value, tuple):
                value = (earlier or ()) + value
            elif isinstance(value, Section) and earlier:
                value = overlaid(earlier, value)
            values[section] = value
    return Document(node=Node(nodes, Location("", 1)), given=tuple(values), **values), places


def check_document(
    document: Document, settings: Iterable[Settings], links: Iterable[LinkOverride], problems: Problems
) -> None:
    document.check_name("build", "block", document.blocks, problems)
    for each in settings:
        each.check_name("hardware", "hardware model", document.hardware, problems)
        each.check_name("port_map", "port map", document.port_maps, problems)
        each.check_names("needs", "role", document.roles, problems)
    for role in document.roles.values():
        role.check_names("peers", "role", document.roles, problems)
    for link in links:
        link.check_name("medium", "medium", document.media, problems)
    for requirement in document.require:
        _check_requirement(requirement, problems)
    _check_port_maps(document, problems)


def check_block(block: BlockType, document: Document, problems: Problems) -> None:
    for name, switches in block.switches.items():
        if (switches.role or name) not in document.roles:
            at = switches.where("role") if switches.role else block.where("switches", name)
            problems.unknown("role", switches.role or name, document.roles, at)
    for name, blocks in block.contains.items():
        if (blocks.block or name) not in document.blocks:
            at = blocks.where("block") if blocks.block else block.where("contains", name)
            problems.unknown("block", blocks.block or name, document.blocks, at)
        if name in block.switches:
            message = f"`{name}` names both switches and blocks"
            problems.add("duplicate-key", message, block.where("contains", name), "rename one group")
    for hosts in block.hosts.values():
        hosts.check_name("per", "group of switches", block.switches, problems)
        hosts.check_name("per_pair", "group of switches", block.switches, problems)
        if hosts.per and hosts.per_pair:
            problems.add("bad-value", "the hosts have both `per` and `per_pair`", hosts.at, "keep one")
    for cabling in (*block.connect, *block.attach):
        cabling.check_name("medium", "medium", document.media, problems)
    for rule in block.connect:
        unpaired = (rule.cyclic is None) != (rule.width is None) and not rule.misread("cyclic", "width")
        if rule.check_one_of(PATTERNS, problems) and unpaired:
            help = "write {cyclic: [a, b], width: 2}"
            problems.add("missing-key", "`cyclic` and `width` go together", rule.at, help)
    for requirement in block.require:
        _check_requirement(requirement, problems)


def _check_requirement(requirement: Require, problems: Problems) -> None:
    if not requirement.check_one_of(REQUIREMENT_KINDS, problems):
        return
    has_minimum = "minimum" in requirement.given or requirement.misread("minimum")
    if bool(requirement.paths or requirement.capacity) != has_minimum:
        message = "`minimum` goes with `paths` and `capacity`, and they need it"
        problems.add("missing-key", message, requirement.at, "write {paths: [a, b], minimum: 2}")
    if requirement.capacity and requirement.minimum > 100:
        problems.add("bad-value", "a capacity is a percentage", requirement.where("minimum"), "give 0 to 100")
    if requirement.paths and isinstance(requirement.minimum, Percentage):
        help = "give a number of next hops, or require a `capacity`"
        problems.add("bad-value", "`paths` takes no percentage", requirement.where("minimum"), help)
    if requirement.despite and not requirement.reachable:
        message = "only `reachable` takes `despite`"
        problems.add("bad-value", message, requirement.where("despite"), "remove it")


def _check_port_maps(document: Document, problems: Problems) -> None:
    for port_map in document.port_maps.values():
        for peer, ports in port_map.items():
            if peer not in (known := [*document.roles, "hosts", "external"]):
                problems.unknown("role", peer, known, ports.at)
