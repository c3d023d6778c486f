"""Checked settings, whose fields carry their own help."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field
from pydantic.fields import FieldInfo


class Settings(BaseModel):
    """A stage's settings. Each field's docstring is its help."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False
    )


def fixed(default: Any, **limits: Any) -> Any:
    """A setting that shapes topics or learnt state, and so cannot change while running."""
    return Field(default, json_schema_extra={"fixed": True}, **limits)


def is_fixed(field: FieldInfo) -> bool:
    return field.json_schema_extra == {"fixed": True}
