"""Takes the place of pydantic on an ssh target, which then needs only Python and an engine.

The runtime uses pydantic only to check a manifest, and the host has checked it before it is sent.
"""

import json
from collections.abc import Callable
from typing import Any, Self

ConfigDict = dict
ValidationError = ValueError


class _Object(dict[str, Any]):
    def __getattr__(self, name: str) -> Any:
        return self[name]


class BaseModel:
    @classmethod
    def model_validate_json(cls, text: bytes) -> Self:
        model = cls()
        vars(model).update(json.loads(text, object_hook=_Object))
        return model


def Field(default: object = None, **_: object) -> object:  # noqa: N802
    return default


def model_validator(**_: object) -> Callable[[object], object]:
    return lambda method: method
