"""Options of a plugin function: its keyword arguments, written `name:key=value,key=value`."""

import ast
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from harness.spec.errors import InputError, build_unknown_name_error

_NAMED_LITERALS = {"true": True, "false": False, "none": None, "inf": float("inf")}


def get_defaults(function: Callable[..., Any], skip_count: int = 0) -> dict[str, Any]:
    """Return the default of each parameter of `function` by name, omitting the first `skip_count` parameters."""
    parameters = list(inspect.signature(function).parameters.values())[skip_count:]
    return {p.name: p.default for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}


def parse_specifier(text: str) -> tuple[str, dict[str, Any]]:
    """Return the name and the options: `"smo:a=1,b=x"` gives `("smo", {"a": 1, "b": "x"})`."""
    name, _, option_text = text.partition(":")
    options = {}
    for pair in filter(None, option_text.split(",")):
        key, separator, value = pair.partition("=")
        if not separator:
            raise InputError(f"{text!r}: write options as {name}:key=value,key=value")
        options[key.strip()] = _parse_literal(value.strip())
    return name.strip(), options


def validate_options(plugin_name: str, values: Mapping[str, Any], defaults: Mapping[str, Any]) -> None:
    """Raise InputError for an unknown option, a missing one, or a string where the default is a number."""
    for key, value in values.items():
        if key not in defaults:
            raise build_unknown_name_error(f"option of {plugin_name}", key, defaults)
        if isinstance(defaults[key], int | float) and isinstance(value, str):
            raise InputError(f"option {key} of {plugin_name} takes a value like {defaults[key]!r}, not {value!r}")
    for key, default in defaults.items():
        if default is inspect.Parameter.empty and key not in values:
            raise InputError(f"{plugin_name} needs its option {key}, as in {plugin_name}:{key}=VALUE")


def _parse_literal(text: str) -> Any:
    if text.lower() in _NAMED_LITERALS:
        return _NAMED_LITERALS[text.lower()]
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text
