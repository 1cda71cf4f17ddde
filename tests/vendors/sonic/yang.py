"""Holds a config_db.json against SONiC's YANG models, with yanglint."""

import re
import subprocess
from xml.etree.ElementTree import Element, SubElement, tostring

import jinja2

_TOKEN = re.compile(r"""//[^\n]*|/\*.*?\*/|("(?:[^"\\]|\\.)*"|'[^']*'|[{};]|[^\s{};]+)""", re.DOTALL)


class Models:
    def __init__(self, source, folder):
        package = source / "src/sonic-yang-models"
        self.folder = folder
        texts = {file.name: file.read_text() for file in package.glob("yang-models/*.yang")}
        for file in package.glob("yang-templates/*.j2"):
            texts[file.stem] = jinja2.Template(file.read_text(), trim_blocks=True).render(
                yang_model_type="py"
            )
        self.tables = {}
        for name, text in texts.items():
            (folder / name).write_text(text)
            ((_, module, body),) = _statements(iter(filter(None, _TOKEN.findall(text))))
            for table, schema in _children(_children(body, "container").get(module, []), "container").items():
                self.tables[table] = module, next(iter(_children(body, "namespace"))), schema

    def faults(self, database):
        """What yanglint says against `database`; empty when it is valid."""
        roots = {}
        for table, entries in database.items():
            module, namespace, schema = self.tables[table]
            element = SubElement(roots.setdefault(module, Element(module, xmlns=namespace)), table)
            for key, fields in entries.items():
                _entry(element, schema, key, fields)
        data = self.folder / "data.xml"
        data.write_bytes(b"\n".join(map(tostring, roots.values())))
        # With only some of the modules, yanglint 2.1 crashes on a reference to another.
        command = [
            "yanglint",
            "-Q",
            "-p",
            self.folder,
            "-t",
            "config",
            *sorted(self.folder.glob("*.yang")),
            data,
        ]
        done = subprocess.run(command, capture_output=True, text=True)
        return f"status {done.returncode}: {done.stderr}" if done.returncode else ""


def _entry(parent, schema, key, fields):
    if key in _children(schema, "container"):
        element, schema = SubElement(parent, key), []
    else:
        parts = key.split("|")
        name, schema = next(
            each for each in _children(schema, "list").items() if len(_keys(each[1])) == len(parts)
        )
        element = SubElement(parent, name)
        for leaf, part in zip(_keys(schema), parts, strict=True):
            SubElement(element, leaf).text = part
    for name, inner in _children(schema, "list").items():  # a QoS map: each field is an item of a list
        (value_leaf,) = _children(inner, "leaf").keys() - _keys(inner)
        for field, value in fields.items():
            item = SubElement(element, name)
            SubElement(item, _keys(inner)[0]).text, SubElement(item, value_leaf).text = field, value
        return
    for field, value in fields.items():
        for each in value if isinstance(value, list) else [value]:
            SubElement(element, field).text = each


def _statements(tokens):
    found, words = [], []
    for token in tokens:
        if token == "}":
            break
        if token in "{;":
            found.append(
                (words[0], " ".join(words[1:]).strip("\"'"), _statements(tokens) if token == "{" else [])
            )
            words = []
        else:
            words.append(token)
    return found


def _children(body, keyword):
    return {name: below for kind, name, below in body if kind == keyword}


def _keys(body):
    return next(iter(_children(body, "key"))).split()
