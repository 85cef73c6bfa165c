"""The flags of the commands that learn from a labelled table."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from vicinal.errors import InputError

if TYPE_CHECKING:
    from vicinal.forest import SimilarityForestClassifier


def _columns(flag: str, help: str) -> object:
    return typer.Option(flag, metavar="COLUMN", help=f"{help} Repeatable.")


Ids = Annotated[list[str] | None, _columns("--id", "An id, besides protein_a and protein_b.")]
Ignore = Annotated[list[str] | None, _columns("--ignore", "A column that is not an attribute.")]
Categorical = Annotated[list[str] | None, _columns("--categorical", "A column of categories.")]
Positive = Annotated[
    str | None, typer.Option(metavar="LABEL", help="The positive label, if it is not plain.")
]
Weight = Annotated[str | None, typer.Option(metavar="COLUMN", help="The column of row weights.")]
Prevalence = Annotated[
    str | None,
    typer.Option(metavar="1:N", help="Positives to negatives in use. [default: the table's own]"),
]
Trees = Annotated[int, typer.Option(metavar="N", min=1, max=65_535, help="Trees in the forest.")]
Neighbors = Annotated[
    int | None,
    typer.Option(metavar="N", min=1, max=10**6, help="k, with --scoring knn. [default: learned]"),
]
ReferenceFraction = Annotated[
    float | None,
    typer.Option(
        metavar="X",
        min=0.01,
        max=1,
        help="Index this share of rows and grow on the rest; 0.5 is the paper's.",
    ),
]
Gaps = Annotated[
    Literal["learn", "paper", "proximity"],
    typer.Option(
        help="Learn a direction for gaps, or fill them as the paper does, or label-blind."
    ),
]
Cutoff = Annotated[
    Literal["probability", "precision", "recall", "f1"],
    typer.Option(help="Call a row from this measure's --target, or for the best F1."),
]
Target = Annotated[
    float, typer.Option(metavar="X", min=1e-9, max=1, help="The value that --cutoff aims for.")
]


def estimator(
    trees: int,
    scoring: str | None,
    neighbors: int | None,
    reference_fraction: float | None,
    gaps: str,
) -> SimilarityForestClassifier:
    from vicinal.forest import SimilarityForestClassifier

    if neighbors and scoring != "knn":
        raise InputError("--neighbors needs --scoring knn")
    return SimilarityForestClassifier(
        trees,
        n_neighbors=neighbors or "auto",
        scoring=scoring or "learned",
        reference_fraction=reference_fraction,
        missing=gaps,
    )
