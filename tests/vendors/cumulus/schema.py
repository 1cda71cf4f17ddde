"""NVUE's schema for each release, from the models of the `nvueschema` package.

The models ignore a key that they do not know, so the tree is walked here, and they judge each value. They are
read as source, since importing the thousands of classes of one release takes seconds.
"""

import ast
import functools
import importlib.util
import re
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

_CLASS = re.compile(r"(?m)^class (\w+)\(BaseModel\):\n")
_FIELD = re.compile(r"(?m)^    (\w+): (.*?) = (Field\(.*|None)$")
_MODEL = re.compile(r"NvueConfig\w+")


class Schema:
    def __init__(self, release):
        [folder] = importlib.util.find_spec("nvueschema").submodule_search_locations
        preamble, *parts = _CLASS.split((Path(folder) / "models" / f"v5_{release}.py").read_text())
        self._bodies = dict(zip(parts[::2], parts[1::2], strict=True))
        self._names = {}
        exec(preamble, self._names)
        self._fields = functools.cache(self._read_fields)

    def faults(self, tree, model="NvueConfig", above=()):
        """Each unknown key and each value that the schema refuses, by its path."""
        if not isinstance(tree, dict):
            return [f"{' '.join(above)}: is a value, where the schema has keys"]
        found, fields = [], self._fields(model)
        for key, value in tree.items():
            path = (*above, key)
            if key not in fields:
                found.append(f"{' '.join(path)}: unknown key")
            elif not (below := _MODEL.search(fields[key])):
                found += self._value_faults(fields[key], value, path)
            elif "Dict[" in fields[key] and isinstance(value, dict):
                found += [
                    f for name, each in value.items() for f in self.faults(each, below[0], (*path, name))
                ]
            else:
                found += self.faults(value, below[0], path)
        return found

    def _value_faults(self, annotation, value, path):
        try:
            checked = _adapter(self, annotation).validate_python(value)
        except ValidationError as error:
            return [f"{' '.join(path)}: {error.errors()[0]['msg']}"]
        # Pydantic would turn "10" into 10, which a JSON schema does not.
        return [f"{' '.join(path)}: is text, not a number"] * (
            type(checked) is int and type(value) is not int
        )

    def _read_fields(self, model):
        fields = {}
        for name, annotation, default in _FIELD.findall(self._bodies[model]):
            keywords = {
                each.arg: each.value for each in getattr(ast.parse(default).body[0].value, "keywords", ())
            }
            fields[keywords["alias"].value if "alias" in keywords else name] = annotation
        return fields


@functools.cache
def _adapter(schema, annotation):
    return TypeAdapter(eval(annotation, schema._names))


schema_of = functools.cache(Schema)
