"""Mending the JSON Schemas of servers and plugins. A provider refuses the whole request for one bad one."""

import math
from typing import Any
from urllib.parse import unquote

from hermes.core.tool import Json

_DEPTH = 20
_TYPES = ("object", "array", "string", "integer", "number", "boolean", "null")
_OTHER_NAMES = {
    "dict": "object",
    "list": "array",
    "str": "string",
    "int": "integer",
    "float": "number",
    "bool": "boolean",
}
_MAPS = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas")
_CHOICES = ("anyOf", "oneOf", "allOf")
_SINGLES = ("items", "not", "if", "then", "else", "contains", "propertyNames")
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_PLAIN = {"description": str, "title": str, "format": str, "pattern": str, "uniqueItems": bool, "examples": list}


def mended_parameters(schema: Any) -> Json:
    """Providers want a plain object at the top, so alternatives there are merged. The server still checks."""
    root = schema if isinstance(schema, dict) else {}
    top = _referent(root, root) | root
    branches = (each for key in _CHOICES if isinstance(top.get(key), list) for each in top[key])
    forms: dict[str, dict[str, Any]] = {}
    for branch in (top, *(_referent(each, root) | each for each in branches if isinstance(each, dict))):
        for name, each in branch["properties"].items() if isinstance(branch.get("properties"), dict) else ():
            forms.setdefault(name, {})[repr(each)] = each
    properties = {
        name: {"anyOf": [*each.values()]} if len(each) > 1 else each.popitem()[1] for name, each in forms.items()
    }
    kept = {key: value for key, value in top.items() if key not in (*_CHOICES, "$ref", "enum", "not", "const")}
    kept |= {"type": "object", "properties": properties}
    return _mended(kept, kept, 0)


def _mended(schema: Any, root: Json, depth: int) -> Json:
    if isinstance(schema, str):
        schema = {"type": schema}
    if not isinstance(schema, dict) or depth > _DEPTH:
        return {}
    mended = {
        key: kept
        for key, value in schema.items()
        if (kept := _keyword(key, value, root, depth + 1)) is not None or key in ("default", "const")
    }
    if "type" not in mended and ("properties" in mended or "items" in mended):
        mended["type"] = "object" if "properties" in mended else "array"
    kinds = mended.get("type", ())
    if "array" in kinds:
        mended.setdefault("items", {})
    if "object" in kinds:
        properties = mended.setdefault("properties", {})
        mended["required"] = [name for name in mended.get("required", ()) if name in properties]
    if not mended.get("required"):
        mended.pop("required", None)
    return mended


def _keyword(key: str, value: Any, root: Json, depth: int) -> Any:
    """The value that may stand under `key`, or None."""
    if key == "type":
        names = [str(each).lower() for each in (value if isinstance(value, list) else [value])]
        kinds = list(dict.fromkeys(kind for name in names if (kind := _OTHER_NAMES.get(name, name)) in _TYPES))
        return kinds[0] if len(kinds) == 1 else kinds or None
    if key in _MAPS:
        return {name: _mended(each, root, depth) for name, each in value.items()} if isinstance(value, dict) else None
    if key in (*_CHOICES, "prefixItems"):
        return [_mended(each, root, depth) for each in value] if isinstance(value, list) and value else None
    if key in _SINGLES:
        return _mended({"anyOf": value} if isinstance(value, list) else value, root, depth)
    if key == "additionalProperties":
        return _mended(value, root, depth) or True if isinstance(value, dict) else value not in (False, "false")
    if key == "required":
        return list(dict.fromkeys(each for each in value if isinstance(each, str))) if isinstance(value, list) else None
    if key == "enum":
        return value if isinstance(value, list) and value else None
    if key == "$ref":
        return value if _referent({key: value}, root) else None
    if key in _COUNTS:
        return value if type(value) is int and value >= 0 else None
    if key in _BOUNDS:
        is_number = type(value) is int or (type(value) is float and math.isfinite(value))
        return value if is_number and (key != "multipleOf" or value > 0) else None
    return value if isinstance(value, _PLAIN.get(key, object)) and key not in ("$schema", "$id", "id") else None


def _referent(schema: Json, root: Json) -> Json:
    """What `$ref` points at within the tool's own schema, if anything."""
    reference = schema.get("$ref")
    if not isinstance(reference, str) or reference.partition("/")[0] != "#":
        return {}
    found: Any = root
    for part in unquote(reference).split("/")[1:]:
        try:
            found = found[int(part) if isinstance(found, list) else part.replace("~1", "/").replace("~0", "~")]
        except (LookupError, TypeError, ValueError):
            return {}
    return found if isinstance(found, dict) else {}
