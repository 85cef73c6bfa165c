"""The base of every part of a study file, and its faults in plain words."""

from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    ValidationInfo,
)

from vicinal.errors import InputError

type Many[T] = Annotated[
    list[T], BeforeValidator(lambda v: v if isinstance(v, list | tuple) else [v])
]
"""One value, or a list of them."""


def _from_folder(file: Path, info: ValidationInfo) -> Path:
    try:
        file = (info.context or {}).get("folder", Path()) / file.expanduser()
        is_special = file.exists() and not file.is_file()
    except (OSError, RuntimeError) as error:
        raise ValueError(f"this path cannot be used ({str(error)[:80]})") from None
    if is_special:  # inputs are read more than once
        raise ValueError(f"{str(file)!r} is a folder or a pipe; give the name of a file")
    return file


DataPath = Annotated[Path, AfterValidator(_from_folder)]
"""A path that a study file gives relative to its own folder, or to the data folder."""


class Section(BaseModel):
    """A part of a study file. A key that it does not know is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    if not TYPE_CHECKING:  # which should go on seeing each subclass's own fields

        def __init__(self, /, **fields):
            try:
                super().__init__(**fields)
            except ValidationError as error:
                raise InputError(explain_faults(error, fields)) from None

        # Keeps pydantic from building nested parts through it, which would lose their context.
        __init__.__pydantic_base_init__ = True


def explain_faults(error: ValidationError, fields: dict[str, Any]) -> str:
    """The first few faults, each with its place, as in ``evidence 'tap', model: ...``."""
    return "; ".join(list(dict.fromkeys(_explain(fault, fields) for fault in error.errors()))[:3])


def _explain(fault: Mapping[str, Any], fields: dict[str, Any]) -> str:
    place: list[str] = []
    value: Any = fields
    for step in fault["loc"]:
        if isinstance(step, int) and isinstance(value, list):
            value = value[step]
            name = value.get("name") if isinstance(value, dict) else None
            place[-1] += f" {name!r}" if name else f" no. {step + 1}"
        elif isinstance(value, dict) and isinstance(step, str):
            place.append(step)
            value = value.get(step)
    cause = str(fault["msg"]).removeprefix("Value error, ")
    if fault["type"] == "missing":
        cause = "this is required"
    elif fault["type"] == "extra_forbidden":
        close = get_close_matches(place[-1], _all_keys(Section) - {place[-1]}, n=1)
        cause = "there is no such key here" + (f"; did you mean {close[0]!r}?" if close else "")
    return f"{', '.join(place)}: {cause}" if place else cause


def _all_keys(section: type[BaseModel]) -> set[str]:
    return set(section.model_fields).union(*map(_all_keys, section.__subclasses__()))
