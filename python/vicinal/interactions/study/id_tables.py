"""Tables of other ids, as columns of (protein, alias), the most trusted first."""

import re
from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from vicinal.interactions.inputs.report import Reading
from vicinal.interactions.proteins import Proteins
from vicinal.interactions.study.file import IdInput
from vicinal.io.lists import NUMBER, as_lists, id_separators, linked, pieces, share_like
from vicinal.io.tables import Table, plain_name

type Aliases = list[tuple[str, str]]

_UNIPROT_NAMES = re.compile(r"gene_(names|synonyms).*")
_SYMBOLS = re.compile(r"(gene_|hgnc_)?symbol|gene_names?(_primary)?|preferred_name")
_GENE_NUMBER = r"(?i)entrez|ncbi.?gene|gene.?id|^(gene|id)$"


def alias_columns(source: IdInput, listed: Proteins) -> Iterator[Aliases]:
    """The aliases that each file gives. Those of proteins outside the study are among them."""
    for origin in source.origins():
        reading = Reading(listed)
        batches = list(source.batches(origin, reading))
        table = replace(batches[0], frame=pl.concat(batch.frame for batch in batches), places=None)
        if [plain_name(name) for name in table.columns[:2]] == ["string_protein_id", "alias"]:
            columns = _from_string_aliases(table, reading)
        else:
            columns = _from_columns(source, table, reading)
        reading.report("the id table", "ids", [str(origin)] if origin else [])
        for column in columns:
            yield [row for row in column if row[1] not in ("-", *source.missing)]


def gene_names(source: IdInput, proteins: Proteins) -> dict[int, str]:
    """The main name of each protein, if a table has a column of symbols beside its first."""
    found: dict[int, str] = {}
    for origin in source.origins():
        for table in source.batches(origin, None):
            (ids,) = source.cells(table, 1)
            symbols = (own for own in table.columns if _SYMBOLS.fullmatch(plain_name(own)))
            if (column := next(symbols, ids.name)) != ids.name:
                main = names_in(table.text(column))[0].list.first()
                for place, name in zip(proteins.resolve(ids).tolist(), main, strict=True):
                    if place >= 0 and name:
                        found.setdefault(place, name)
    return found


def names_in(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Two lists for each cell: its main names, and the synonyms that follow them after blanks."""
    marks = " " if _UNIPROT_NAMES.fullmatch(plain_name(cells.name)) else id_separators(cells)
    if " " not in marks:
        is_prose = share_like(pieces(cells, "|;"), r".* .*") > 0.5
        main = as_lists(cells, "|" if is_prose else "|;")
        return main.list.eval(pl.element().str.strip_chars()), main.list.head(0)
    genes, word = as_lists(cells, "|;"), r"[^,\s]+"
    synonyms = pl.element().str.replace(word, "")
    return (
        genes.list.eval(pl.element().str.extract(word, 0).drop_nulls()),
        genes.list.eval(synonyms).list.join(" ").str.extract_all(word),
    )


def _from_columns(source: IdInput, table: Table, reading: Reading) -> list[Aliases]:
    cells = source.cells(table, max(2, len(source.columns or source.default_columns(table))))
    split = [
        names_in(own) if source.split is None else (as_lists(own, [source.split]),) for own in cells
    ]

    def n_matched(lists: pl.Series) -> int:
        places = reading.proteins.resolve(lists.explode().unique())
        return len(set(places[places >= 0].tolist()))

    # Without `columns`, the study's ids may stand in any column. A synonym is taken for one only
    # where the main names plainly are not, as it may be the main name of another protein.
    choices = [
        (n_matched(lists) * weight, place, lists)
        for place, (main, *synonyms) in enumerate(split[: 1 if source.columns else None])
        for weight, lists in [(1, main), *((0.6, main.list.concat(own)) for own in synonyms)]
    ]
    _, first, owners = max(choices, key=lambda choice: choice[0])
    owners = owners.list.eval(pl.element().str.strip_chars())
    names = owners.explode().unique()
    inside = owners.list.filter(
        pl.element().is_in(names.filter(reading.resolve(names) >= 0).to_list())
    )
    # A row that also names proteins outside the study is still about those within it.
    owners = inside.zip_with((inside.list.len() > 0).fill_null(False), owners)
    others = [
        place
        for place, own in enumerate(cells)
        if place != first and (source.columns or not _is_measure(table, own))
    ]
    if not others:
        raise table.error("its other columns hold plain numbers; if they are ids, give `columns`")
    return [
        list(zip(*linked(owners, lists), strict=True))
        for lists in [
            split[first][0],
            *(lists for place in others for lists in split[place]),
            *split[first][1:],
        ]
    ]


def _is_measure(table: Table, cells: pl.Series) -> bool:
    """Lengths, masses and the like, which would pass for Entrez ids."""
    is_only_choice = len(table.columns) == 2 and cells.name in table.unnamed
    if is_only_choice or re.search(_GENE_NUMBER, cells.name):
        return False
    return share_like(pieces(cells, ""), NUMBER) > 0.9


def _from_string_aliases(table: Table, reading: Reading) -> list[Aliases]:
    """STRING lists an alias once for each database that uses it, so the databases can vote."""
    key, alias, *source = map(table.text, table.columns[:3])
    says = pl.lit(source[0]).fill_null("") if source else pl.lit("entrez")
    rows = (
        pl.DataFrame({"key": key, "alias": alias})
        .with_columns(
            votes=pl.when(says.str.contains("(?i)synonym|alias|prev")).then(1).otherwise(100)
        )
        .filter(~pl.col("alias").str.contains(r"^\d+$") | says.str.contains(_GENE_NUMBER))
        .drop_nulls()
        .group_by("key", "alias")
        .agg(pl.col("votes").sum())
    )
    own = rows.select("key", alias="key", votes=pl.lit(10**9)).unique()
    rows = pl.concat([own, rows], how="vertical_relaxed")
    rows = rows.filter(pl.col("votes") == pl.col("votes").max().over("alias"))
    rows = rows.with_columns(place=reading.proteins.resolve(rows["alias"]))
    owners = (
        rows.filter(pl.col("place") >= 0)
        .sort("votes", "alias", descending=[True, False])
        .unique("key", keep="first")
        .select("key", owner="alias")
    )
    rows = rows.join(owners, on="key", how="left").select(pl.coalesce("owner", "key"), "alias")
    reading.resolve(rows["owner"].unique())
    return [rows.sort(pl.all()).rows()]
