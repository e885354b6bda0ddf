"""Validates the keys of a TOML file that declares an external program."""

from typing import Any

from pydantic import BaseModel, Field, ValidationError

from harness.spec.errors import InputError, build_unknown_name_error


class _Declaration(BaseModel, extra="forbid", strict=True):
    """The key types; the defaults are those of `register`. Error messages show each `description` as an example."""

    name: str = Field(description='"mine"')
    command: list[str] = Field(description='["svm-train", "-m", "4096"], a list of arguments, since no shell runs it')
    kernels: list[str] | None = Field(None, description='["linear", "poly", "rbf"]')
    tolerances: list[float] | None = Field(None, description="[0.1, 0.001]")
    options: dict[str, str | float | bool] | None = Field(None, description="{ shrinking = 1 }")
    peer: bool | None = Field(None, description="true")
    summary: str | None = Field(None, description='"One line for `list`."')
    note: str | None = Field(None, description='"What a reader of its results must know."')
    install: str | None = Field(None, description='"apt install libsvm-tools"')


def validate_declaration(declaration: dict[str, Any]) -> None:
    try:
        _Declaration.model_validate(declaration)
    except ValidationError as error:
        # A misspelt key is both unknown and missing. The message for an unknown key suggests the correct spelling.
        key = str(min(error.errors(), key=lambda details: details["type"] == "missing")["loc"][0])
        if key not in _Declaration.model_fields:
            raise build_unknown_name_error("key", key, _Declaration.model_fields) from None
        cause = f"has the wrong type ({declaration[key]!r:.60})" if key in declaration else "is missing"
        raise InputError(f"`{key}` {cause}; write {key} = {_Declaration.model_fields[key].description}") from None
