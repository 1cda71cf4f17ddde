"""The base of platforms whose config is several files, each read as a set of statements."""

import abc
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from netwright_compiler.gsc import Gsc, Management
from netwright_vendors.api.platform import Config, ConfigDiff, Impact

Statement = tuple[str, ...]
"""The file, the enclosing sections, then the line. Whatever has an order that matters is one statement."""

Masked = Mapping[Statement, tuple[str, ...]]
"""Each statement with its secrets masked, and the values of those secrets."""


@dataclass
class Classifier(abc.ABC):
    old: Masked  # the statements of the files that differ
    new: Masked
    running: Config

    @abc.abstractmethod
    def __call__(self, statement: Statement, added: bool) -> Impact:
        """What adding or removing one statement does to traffic."""


class FileFormat(NamedTuple):
    """How to read one kind of file."""

    statements: Callable[[str, str], Masked]  # from the file's name and its text
    is_unmanaged: Callable[[Statement, Sequence[str]], bool]
    # From the name, the running text and the new text: the new one, with its unmanaged parts as they run.
    carry_over: Callable[[str, str, str, Sequence[str]], str]
    classifier: Callable[[Masked, Masked, Config], Classifier]


class StatementPlatform(abc.ABC):
    """The canonical form and the diff of any config that can be read as statements."""

    @abc.abstractmethod
    def _statements(self, config: Config, files: Iterable[str], unmanaged: Sequence[str]) -> Masked: ...

    @abc.abstractmethod
    def _classifier(self, file: str, old: Masked, new: Masked, running: Config) -> Classifier: ...

    @staticmethod
    def secret_form(value: str) -> str:
        """A placeholder and a value cannot be compared, and count as equal."""
        return "name" if value.startswith("<secret") else ""

    def canonical(self, config: Config, unmanaged: Sequence[str] = ()) -> str:
        statements = sorted(self._statements(config, config, unmanaged))
        return "".join([" | ".join(statement) + "\n" for statement in statements])

    def diff(self, old: Config, new: Config, unmanaged: Sequence[str] = ()) -> ConfigDiff:
        files = [file for file in {**old, **new} if old.get(file) != new.get(file)]
        before, after = self._statements(old, files, unmanaged), self._statements(new, files, unmanaged)
        classifiers = {file: self._classifier(file, before, after, old) for file in files}
        rotated = {key for key, found in after.items() if self._differ(before.get(key, ()), found)}
        removed = (before.keys() - after.keys()) | rotated
        added = (after.keys() - before.keys()) | rotated
        changes = sorted([(each, False) for each in removed] + [(each, True) for each in added])
        lines: list[str] = []
        shown: Statement = ()
        impact = Impact.NONE
        for statement, is_added in changes:
            for depth, header in enumerate(statement[:-1]):
                if statement[: depth + 1] != shown[: depth + 1]:
                    lines.append(f"  {' ' * depth}{header}")
            start = f"{'+' if is_added else '-'} {' ' * (len(statement) - 1)}"
            lines += [start + line for line in statement[-1].split("\n")]
            shown = statement
            impact = max(impact, classifiers[statement[0]](statement, is_added))
        signs = Counter(line[0] for line in lines)
        return ConfigDiff("".join(line + "\n" for line in lines), impact, signs["+"], signs["-"])

    def _differ(self, old: tuple[str, ...], new: tuple[str, ...]) -> bool:
        pairs = zip(old, new, strict=False)
        return any(a != b and self.secret_form(a) == self.secret_form(b) for a, b in pairs)


class StructuredPlatform(StatementPlatform):
    formats: ClassVar[Mapping[str, FileFormat]]  # by file
    other_files: ClassVar[FileFormat]

    @abc.abstractmethod
    def render(self, gsc: Gsc) -> Config: ...

    @abc.abstractmethod
    def check_all(self, configs: Mapping[str, Config]) -> Mapping[str, Sequence[str]]: ...

    @abc.abstractmethod
    def allowed_sources(self, config: Config) -> Sequence[str]:
        """The prefixes from which the management ACL lets SSH in; empty when there is no such ACL."""

    def bootstrap(self, gsc: Gsc) -> Config:
        reach = Management(gsc.management.addresses, gsc.management.gateways, gsc.management.vrf)
        return self.render(Gsc(gsc.name, gsc.role, gsc.platform, gsc.hardware, management=reach))

    def check(self, config: Config) -> Sequence[str]:
        return self.check_all({"": config})[""]

    def secret_values(self, config: Config) -> Sequence[str]:
        found = sorted(item for item in self._statements(config, config, ()).items() if item[1])
        return [value for _, values in found for value in values]

    def carry_over(self, running: Config, new: Config, unmanaged: Sequence[str]) -> Config:
        if not unmanaged:
            return dict(new)
        files = {
            file: self._format(file).carry_over(file, running.get(file, ""), text, unmanaged)
            for file, text in new.items()
            if file not in unmanaged
        }
        return files | {file: text for file, text in running.items() if file in unmanaged}

    def _classifier(self, file: str, old: Masked, new: Masked, running: Config) -> Classifier:
        return self._format(file).classifier(old, new, running)

    def _format(self, file: str) -> FileFormat:
        return self.formats.get(file, self.other_files)

    def _statements(self, config: Config, files: Iterable[str], unmanaged: Sequence[str]) -> Masked:
        found: dict[Statement, tuple[str, ...]] = {}
        for file in files:
            if file in config and file not in unmanaged:
                found.update(self._format(file).statements(file, config[file]))
        for each in list(found) if unmanaged else ():
            if self._format(each[0]).is_unmanaged(each, unmanaged):
                del found[each]
        return found
