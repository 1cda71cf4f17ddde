"""Holds Thrift JSON against the projects' own IDL, as thriftpy2 reads it."""

import re

import thriftpy2
from thriftpy2.thrift import TType

_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*")|//[^\n]*|#[^\n]*|/\*.*?\*/', re.DOTALL)
# What Meta's dialect has and Apache's lacks: annotations, packages, and services with streams.
_DIALECT = re.compile(
    r'^include "thrift/annotation/.*?"|^(?:cpp|hs)_include ".*?"|^package\b[^\n]*|^namespace [^\n]*'
    r"|^\s*@[\w.]+(?:\{(?:[^{}]|\{[^{}]*\})*\})?|^(?:service|interaction) .*?^\}",
    re.DOTALL | re.MULTILINE,
)
_DEFAULT = re.compile(r"^(\s*\d+: [^=;]*?) = [^;]*;", re.MULTILINE)  # it may name a member without its enum
_BITS = {TType.BYTE: 8, TType.I16: 16, TType.I32: 32, TType.I64: 64}


def load(source, path, folder):
    """The module for `path`, which with all that it includes is first copied to `folder` as plain Thrift."""

    def copy(path):
        name = path.rpartition("/")[2]
        if not (folder / name).exists():
            found = source / path if (source / path).exists() else next(source.rglob(name))
            text = _DIALECT.sub("", _COMMENT.sub(lambda match: match[1] or "", found.read_text()))
            text = _DEFAULT.sub(r"\1;", text)
            text = re.sub(r"\bfloat\b", "double", text)
            text = re.sub(
                r'^include "(.*?)"', lambda match: f'include "{copy(match[1])}"', text, flags=re.MULTILINE
            )
            (folder / name).write_text(text)
        return name

    return thriftpy2.load(str(folder / copy(path)), include_dirs=[str(folder)])


def faults(struct, value, where=""):
    fields = {spec[1]: spec for spec in struct.thrift_spec.values()}
    for name, item in value.items():
        if name in fields:
            spec = fields[name]
            yield from _faults(spec[0], spec[2] if len(spec) == 4 else None, item, f"{where}.{name}")
        else:
            yield f"{where}.{name} is not a field of {struct.__name__}"


def _faults(kind, detail, value, where):
    if kind == TType.STRUCT and isinstance(value, dict):
        yield from faults(detail, value, where)
    elif kind in (TType.LIST, TType.SET) and isinstance(value, list):
        for item in value:
            yield from _faults(*_pair(detail), item, f"{where}[]")
    elif kind == TType.MAP and isinstance(value, dict):
        for key, item in value.items():
            yield from _faults(*_pair(detail[0]), int(key) if key.isdigit() else key, f"{where} key")
            yield from _faults(*_pair(detail[1]), item, f"{where}.{key}")
    elif kind in _BITS and type(value) is int:
        if abs(value) >> _BITS[kind] - 1 or (detail and value not in detail._VALUES_TO_NAMES):
            yield f"{where} cannot be {value}"
    elif type(value) is not {TType.BOOL: bool, TType.STRING: str}.get(kind):
        yield f"{where} has the wrong type"


def _pair(spec):
    return spec if isinstance(spec, tuple) else (spec, None)
