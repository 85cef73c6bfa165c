"""A study: the proteins, what is known of their interactions, and the evidence."""

import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    SerializeAsAny,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from vicinal.errors import InputError
from vicinal.interactions.evidence.base import Evidence, evidence_kind
from vicinal.interactions.evidence.experiments import Experiment
from vicinal.interactions.inputs.pairs import PairInput
from vicinal.interactions.inputs.sections import Many, Section, explain_faults
from vicinal.interactions.inputs.sets import Separator, SetInput
from vicinal.interactions.inputs.tables import Column, Input, TableInput
from vicinal.interactions.study.settings import Training
from vicinal.io.atomic import StrPath
from vicinal.io.text import open_text
from vicinal.stats.curves import parse_prevalence

MAX_STUDY_BYTES = 10**6
MAX_SOURCES = 1000
MAX_KNOWN_PAIRS = 5_000_000


class ProteinInput(TableInput):
    """The proteins to study.

    Attributes
    ----------
    names
        The column of the names to show beside the ids. By default it is the second of ``columns``
        or, without those, a column called ``name`` or ``symbol``.
    merge
        Whether the entries that begin with the same accession, such as ``P1-2`` and ``P1;P3``, are
        one protein. By default they are if the list holds any protein group.
    """

    names: Column | None = None
    merge: bool | None = None


class IdInput(TableInput):
    """Other ids of the proteins: ``columns`` are the study's id, then others by falling trust.

    Attributes
    ----------
    split
        What separates several ids in one cell. By default each column shows it.
    """

    split: Separator | None = None


class ComplexInput(SetInput):
    """Complexes, within which every pair counts as a known interaction.

    Attributes
    ----------
    max_size
        Larger complexes are left out.
    """

    holds_complexes: ClassVar[bool] = True
    max_size: Annotated[int, Field(ge=2)] | None = None


class Space(Section):
    """The pairs to consider: by default all, or ``first`` against ``second``, or a list."""

    first: TableInput | None = None
    second: TableInput | None = None
    pairs: PairInput | None = None

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if self.pairs and (self.first or self.second):
            raise ValueError("give `pairs`, or `first` and `second`, and not both")
        return self


def _as_evidence(entry: Any, info: ValidationInfo) -> Any:
    if not isinstance(entry, dict):
        return entry
    fields = {key: value for key, value in entry.items() if key != "kind"}
    return evidence_kind(entry.get("kind")).model_validate(fields, context=info.context)


class Study(Section):
    """Everything that a run needs. Read one with `from_file`, or build it from data frames.

    Parameters
    ----------
    evidence
        The sources, such as `Screen` or `Profiles`, with the keys that they have in a study file.
    prevalence
        The share of the search space that truly interacts, as a number or as in ``"1:600"``.
        It is needed with known interactions.
    proteins
        By default, those that the evidence names.
    known, complexes
        The known interactions. Co-fractionation and purifications can do without.
    negatives
        Pairs known not to interact.
    taxon
        The NCBI ids of the species, to select the rows of MITAB, BioGRID and GAF files.
    ids
        Tables of further names for the proteins.
    space
        The pairs to consider; by default, all.
    training
        The settings of the forests.
    title
        The heading of the report.

    Examples
    --------
    >>> from vicinal.datasets import simulate_study
    >>> from vicinal.interactions import Screen
    >>> tables = simulate_study(300).tables
    >>> screen = Screen(name="two_hybrid", data=tables["two_hybrid"])
    >>> study = Study(prevalence="1:80", known=tables["known"], evidence=[screen])
    """

    title: str = ""
    prevalence: float | None = None
    taxon: Many[int] = []
    proteins: ProteinInput | None = None
    ids: Many[IdInput] = []
    known: PairInput | None = None
    complexes: ComplexInput | None = None
    negatives: PairInput | None = None
    space: Space = Space()
    training: Training = Training()
    evidence: Annotated[
        Many[Annotated[SerializeAsAny[Evidence], BeforeValidator(_as_evidence)]],
        Field(min_length=1, max_length=MAX_SOURCES),
    ]

    @field_validator("prevalence", mode="before")
    @classmethod
    def _as_share(cls, value: Any) -> float | None:
        return None if value is None else parse_prevalence(value)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.known and self.complexes:
            raise ValueError("give the known interactions as [known] pairs or as [complexes]")
        self.check_labels()
        names = [source.name for source in self.evidence]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two sources of evidence are called {repeated[0]!r}")
        return self

    def check_labels(self) -> None:
        """Fail unless it has known interactions and a prevalence, or can do without both."""
        if self.gold_standard and self.prevalence is None:
            raise InputError(
                "prevalence: this is required with known interactions: the share of pairs that "
                'truly interact, such as "1:600" for all of yeast'
            )
        is_experiment = [isinstance(source, Experiment) for source in self.evidence]
        if not self.gold_standard and (self.negatives or not any(is_experiment)):
            raise InputError(
                "give the known interactions as [known] pairs or as [complexes]; only the kinds "
                "'cofractionation' and 'purifications' rank pairs without known ones or negatives"
            )

    @classmethod
    def from_file(
        cls, path: StrPath, *, data_dir: StrPath | None = None, positives: StrPath | None = None
    ) -> Self:
        """Read a TOML study file.

        Parameters
        ----------
        path
            The study file.
        data_dir
            The folder that the file's paths start from; by default its own.
        positives
            A table of pairs that replaces the known interactions.

        Examples
        --------
        >>> Study.from_file("demo/study.toml").training.scoring
        'combined'
        """
        with open_text(path, MAX_STUDY_BYTES) as stream:
            text = stream.read()
        try:
            fields = tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            hint = "; write paths with /, on Windows too" if re.search(r'"[^"\n]*\\', text) else ""
            raise InputError(f"this is not valid TOML: {error}{hint}", path) from None
        if positives is not None:
            fields |= _known_from(positives)
        folder = Path(path).parent if data_dir is None else Path(data_dir)
        try:
            study = cls.model_validate(fields, context={"folder": folder})
        except ValidationError as error:
            raise InputError(explain_faults(error, fields), path) from None
        for file in study.files():
            if not file.exists():
                start = "--data-dir" if data_dir else "the study file's folder, or from --data-dir"
                raise InputError(f"there is no file {str(file)!r}; paths start from {start}", path)
        return study

    @classmethod
    def given(
        cls,
        study: Self | StrPath,
        *,
        data_dir: StrPath | None = None,
        positives: StrPath | None = None,
        scoring: str | None = None,
    ) -> Self:
        """A study or its file, with the changes that a command's options ask for."""
        if isinstance(study, str | os.PathLike):
            study = cls.from_file(study, data_dir=data_dir, positives=positives)
        elif data_dir is not None:
            raise InputError("data_dir applies to a study file, not to a Study")
        elif positives is not None:
            study = study.model_copy(update=_known_from(positives))
            study.check_labels()
        if scoring is None:
            return study
        settings: dict[str, Any] = study.training.model_dump() | {"scoring": scoring}
        return study.model_copy(update={"training": Training(**settings)})

    @property
    def gold_standard(self) -> PairInput | ComplexInput | None:
        """``known`` or ``complexes``, if the study has either."""
        return self.known or self.complexes

    def files(self) -> list[Path]:
        """Every file that the study reads."""
        return files_of(self)


def _known_from(positives: StrPath) -> dict[str, Any]:
    if not Path(positives).exists():
        raise InputError("there is no such file", positives)
    return {"known": PairInput(file=[Path(positives)]), "complexes": None}


def check_known_count(count: int, source: Input) -> None:
    if count > MAX_KNOWN_PAIRS:
        cause = f"this gives {count:,} known pairs, and the limit is {MAX_KNOWN_PAIRS:,}"
        cause += "; lower max_size" if isinstance(source, ComplexInput) else ""
        raise InputError(cause, source.origins()[0])


def files_of(section: BaseModel) -> list[Path]:
    """The files that a part of a study names, each once."""

    def walk(value: Any) -> Iterator[Path]:
        if isinstance(value, Path):
            yield value
        elif isinstance(value, BaseModel | list | tuple):
            for item in value:
                yield from walk(item)

    return list(dict.fromkeys(walk(section)))
