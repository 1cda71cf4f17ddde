"""Config files that are JSON documents."""

from __future__ import annotations

import hashlib
import json
from typing import Any

Document = dict[str, Any]
_SORTED = json.JSONEncoder(sort_keys=True, check_circular=False)


def parse(text: str) -> Document:
    """Raises a `ValueError` that quotes nothing of the text, which may hold secrets."""
    try:
        document = json.loads(text.lstrip("\ufeff"), object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not JSON: {error.msg} (line {error.lineno})") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if not isinstance(document, dict):
        raise ValueError("it is not a JSON object")
    return document


def unreadable(text: str) -> str:
    """What stands for a broken file in a canonical form: it differs when the text does, and shows none."""
    return f"unreadable ({hashlib.sha256(text.encode()).hexdigest()[:16]})"


def dump(document: Any) -> str:
    return json.dumps(document, indent=2) + "\n"


def compact(value: Any) -> str:
    return _SORTED.encode(value)


def merged(base: Any, addition: Any) -> Any:
    """Objects merge, and so do list items of the same `name`. Lists grow. Any other value is replaced."""
    if isinstance(base, dict) and isinstance(addition, dict):
        return {**base, **{key: merged(base.get(key), value) for key, value in addition.items()}}
    if isinstance(base, (list, tuple)) and isinstance(addition, list):
        result = list(base)
        places = {_name(item): place for place, item in enumerate(base) if _name(item)}
        for item in addition:
            if _name(item) in places:
                result[places[_name(item)]] = merged(result[places[_name(item)]], item)
            elif item not in result:
                result.append(item)
        return result
    return addition


def _name(item: Any) -> str:
    return str(item.get("name", "")) if isinstance(item, dict) else ""


def _without_repeats(pairs: list[tuple[str, Any]]) -> Document:
    document = dict(pairs)
    if len(document) != len(pairs):
        raise ValueError("an object in it has the same key twice")
    return document
