"""The flags of the commands that learn from a labelled table."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from vicinal.cli.options import flag
from vicinal.errors import InputError

if TYPE_CHECKING:
    from vicinal.forest.learners import Classification


def _columns(name: str, help: str) -> object:
    return flag("COLUMN", f"{help} Repeatable.", name)


Ids = Annotated[list[str] | None, _columns("--id", "An id, besides protein_a and protein_b.")]
Ignore = Annotated[list[str] | None, _columns("--ignore", "A column that is not an attribute.")]
Categorical = Annotated[list[str] | None, _columns("--categorical", "A column of categories.")]
Positive = Annotated[str | None, flag("LABEL", "The positive label, if it is not plain.")]
Group = Annotated[str | None, flag("COLUMN", "Hold out rows with one value together.")]
Weight = Annotated[str | None, flag("COLUMN", "The column of row weights.")]
Prevalence = Annotated[
    str | None, flag("1:N", "Positives to negatives in use. [default: the table's own]")
]
Trees = Annotated[int, flag("N", "Trees in the forest.", min=1, max=65_535)]
Neighbors = Annotated[
    int | None, flag("N", "k, with --scoring knn. [default: learned]", min=1, max=10**6)
]
ReferenceFraction = Annotated[
    float | None,
    flag(
        "X", "Index this share of rows and grow on the rest; 0.5 is the paper's.", min=0.01, max=1
    ),
]
Gaps = Annotated[
    Literal["learn", "paper", "proximity"],
    flag(None, "Learn a direction for gaps, or fill them as the paper does, or label-blind."),
]
Cutoff = Annotated[
    Literal["probability", "precision", "recall", "f1"],
    flag(None, "Call a row from this measure's --target, or for the best F1."),
]
Target = Annotated[float, flag("X", "The value that --cutoff aims for.", min=1e-9, max=1)]


def estimator(
    trees: int,
    scoring: str | None,
    neighbors: int | None,
    reference_fraction: float | None,
    gaps: str,
    **more: Any,
) -> Classification:
    from vicinal.forest.learners import Classification

    if scoring == "combined":
        raise InputError("--scoring combined is for a study; a table has no network to draw on")
    if neighbors and scoring != "knn":
        raise InputError("--neighbors needs --scoring knn")
    return Classification(
        trees,
        n_neighbors=neighbors or "auto",
        scoring=scoring or "learned",
        reference_fraction=reference_fraction,
        missing=gaps,
        **more,
    )
