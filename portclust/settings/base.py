"""The base of all settings: frozen, validated, and refusing with a message that helps."""

from collections.abc import Hashable, Mapping
from typing import Any, Literal, Self, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator

from portclust.errors import SettingsError, suggest

_BOUNDS = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}


def spelling(word: str) -> str:
    """`Min-Variance` and `min variance` both spell `min_variance`."""
    return word.strip().lower().replace("-", "_").replace(" ", "_")


def words_of(annotation: Any) -> list[str]:
    """The literal words that a type accepts."""
    if get_origin(annotation) is Literal:
        return [word for word in get_args(annotation) if isinstance(word, str)]
    return [word for part in get_args(annotation) for word in words_of(part)]


class Settings(BaseModel):
    """A field's docstring is its help text. Text such as "10" is read as the field's type."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        arbitrary_types_allowed=True,
        use_attribute_docstrings=True,
    )

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise SettingsError(self._explain(error, values)) from None

    def replace(self, **changes: Any) -> Self:
        """A validated copy with some settings changed."""
        return type(self)(**{**self.given(), **changes})

    def given(self) -> dict[str, Any]:
        """The settings that were set, as opposed to left at their defaults."""
        return {name: value for name, value in self if name in self.model_fields_set}

    def key(self, *names: str) -> Hashable:
        """Equal for any two objects that agree on these settings (by default, on all)."""
        return tuple(_hashable(getattr(self, name)) for name in names or type(self).model_fields)

    def __setattr__(self, name: str, value: Any) -> None:
        raise SettingsError(f"Settings are frozen. Make a copy with replace({name}=...).")

    def __hash__(self) -> int:
        return hash(self.key())

    @field_validator("*", mode="before")
    @classmethod
    def _as_typed(cls, value: Any, info: ValidationInfo) -> Any:
        annotation = cls.model_fields[str(info.field_name)].annotation
        if isinstance(value, bool) and bool not in (annotation, *get_args(annotation)):
            raise ValueError("it is not a yes-or-no setting")
        if isinstance(value, str):
            return {spelling(w): w for w in words_of(annotation)}.get(spelling(value), value)
        return value

    @classmethod
    def _explain(cls, error: ValidationError, values: Mapping[str, Any]) -> str:
        first = error.errors()[0]
        if not first["loc"]:
            return str(first["ctx"]["error"])
        name = str(first["loc"][0])
        if name not in cls.model_fields:
            return f"Unknown setting '{name}'. {cls._redirect(name)}"
        faults = [fault for fault in error.errors() if fault["loc"][0] == name]
        value, words = values[name], words_of(cls.model_fields[name].annotation)
        reasons = [
            f"it must be {phrase} {fault['ctx'][bound]:g}"
            for fault in faults
            for bound, phrase in _BOUNDS.items()
            if bound in fault.get("ctx", {})
        ]
        reasons += [str(f["ctx"]["error"]) for f in faults if f["type"] == "value_error"]
        if reasons:
            remedy = f"{reasons[0][0].upper()}{reasons[0][1:].rstrip('.')}"
            remedy += "" if remedy.endswith("?") else "."
        elif words and isinstance(value, str):
            remedy = suggest(spelling(value), words)
        else:
            remedy = f"{faults[-1]['msg']}."
        shown = repr(value) if isinstance(value, str | int | float | dict | list) else "this value"
        return f"{name} cannot be {shown}. {remedy} ({name}: {cls.model_fields[name].description})"

    @classmethod
    def _redirect(cls, name: str) -> str:
        return suggest(name, cls.model_fields)


def _hashable(value: Any) -> Hashable:
    if isinstance(value, Mapping):
        return tuple(sorted((str(name), _hashable(item)) for name, item in value.items()))
    return value if isinstance(value, Hashable) else id(value)
