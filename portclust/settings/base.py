"""The base of all settings: frozen, validated, and refusing with a message that helps."""

import re
from collections.abc import Hashable, Iterable, Mapping
from inspect import Parameter, Signature, cleandoc
from textwrap import fill
from typing import TYPE_CHECKING, Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator
from pydantic.fields import FieldInfo

from portclust.errors import SettingsError, suggest
from portclust.settings.kinds import Mark, numbers_by_name, spelling, takes, words_of

_BOUNDS = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}


if TYPE_CHECKING:
    from pydantic._internal._model_construction import ModelMetaclass
else:
    ModelMetaclass = type(BaseModel)


class _Plain(ModelMetaclass):
    def __dir__(cls) -> list[str]:
        """Keep pydantic's own methods out of `help`."""
        hidden = set(dir(BaseModel))
        return [name for name in super().__dir__() if name not in hidden]


class Settings(BaseModel, metaclass=_Plain):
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

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        cls.__doc__ = cleandoc(cls.__doc__ or "").replace("{settings}", cls.described())
        cls.__signature__ = Signature(cls.parameters())

    @classmethod
    def parameters(cls) -> list[Parameter]:
        """The settings as the keywords of a signature."""
        return [
            Parameter(name, Parameter.KEYWORD_ONLY, default=field.get_default())
            for name, field in cls.model_fields.items()
        ]

    @classmethod
    def described(cls, names: Iterable[str] | None = None) -> str:
        """The settings as entries of a docstring's Parameters."""
        entries = []
        for name in cls.model_fields if names is None else names:
            field = cls.model_fields[name]
            meaning = fill(explained(field), 92, initial_indent="    ", subsequent_indent="    ")
            entries.append(f"{name}\n{meaning}")
        return "\n".join(entries)

    def replace(self, **changes: Any) -> Self:
        """A validated copy with some settings changed."""
        return type(self)(**{**self.given(), **changes})

    def given(self) -> dict[str, Any]:
        """The settings that were set, as opposed to left at their defaults."""
        return {name: value for name, value in self if name in self.model_fields_set}

    def key(self, *names: str) -> Hashable:
        """Equal for any two objects that agree on these settings (by default, on all)."""
        return tuple(hashable(getattr(self, name)) for name in names or type(self).model_fields)

    def __setattr__(self, name: str, value: Any) -> None:
        raise SettingsError(f"Settings are frozen. Make a copy with replace({name}=...).")

    def __hash__(self) -> int:
        return hash(self.key())

    @field_validator("*", mode="before")
    @classmethod
    def _as_typed(cls, value: Any, info: ValidationInfo) -> Any:
        field = cls.model_fields[str(info.field_name)]
        if isinstance(value, bool) and not takes(field, bool):
            raise ValueError("it is not a yes-or-no setting")
        if isinstance(value, str) and takes(field, float) and re.fullmatch(r"[-\d.]+ ?%", value):
            raise ValueError("give a plain number: 5% is 0.05, or 500 basis points")
        if isinstance(value, str) and takes(field, dict) and (table := numbers_by_name(value)):
            return table
        if isinstance(value, str):
            return {spelling(w): w for w in words_of(field.annotation)}.get(spelling(value), value)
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
        elif faults[-1]["type"] == "dict_type":
            remedy = "Give a name with each value, as in NAME=VALUE."
        else:
            remedy = f"{faults[-1]['msg']}."
        shown = repr(value) if isinstance(value, str | int | float | dict | list) else "this value"
        meaning = str(cls.model_fields[name].description).replace("\n", " ")
        return f"{name} cannot be {shown}. {remedy} ({name}: {meaning})"

    @classmethod
    def _redirect(cls, name: str) -> str:
        return suggest(name, cls.model_fields)


def explained(field: FieldInfo) -> str:
    """A setting's meaning, the words that it takes, and its default."""
    text = (field.description or "").replace("\n", " ")
    words = words_of(field.annotation)
    choices = ["a number"] if words and takes(field, int) else []
    choices += words + [mark.value for mark in (Mark.DATA, Mark.STEP) if takes(field, mark)]
    if choices:
        text += f" Takes: {', '.join(choices)}."
    if isinstance(field.default, str):
        text += f" Default: {field.default}."
    elif isinstance(field.default, int | float) and not isinstance(field.default, bool):
        text += f" Default: {field.default:g}."
    elif not field.default and "(default: " not in text:
        text += f" Default: {'off' if field.default is False else 'none'}."
    return text


def hashable(value: Any) -> Hashable:
    """A setting as a key. A table in memory is known by its identity."""
    if isinstance(value, tuple):
        return tuple(map(hashable, value))
    if isinstance(value, Mapping):
        return tuple(sorted((str(name), hashable(item)) for name, item in value.items()))
    return value if isinstance(value, Hashable) else id(value)
