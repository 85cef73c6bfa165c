"""Complexes, as the report shows them."""

import polars as pl


def complex_rows(members: pl.DataFrame) -> pl.DataFrame:
    """One row for each complex of a run's table. A star marks a new member of a known one."""
    is_added = pl.col("new_member") & ~pl.col("new_member").all()
    return members.group_by("complex", maintain_order=True).agg(
        confidence=pl.col("complex_confidence").first(),
        size=pl.col("size").first(),
        status=pl.col("status").first(),
        members=pl.when(is_added).then(pl.col("name") + "*").otherwise("name").str.join(", "),
        known_as=pl.col("known_as").first(),
    )
