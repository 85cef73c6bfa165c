"""The tables of a run folder."""

from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse

from vicinal.annotations.gene_sets import incidence
from vicinal.errors import InputError
from vicinal.interactions.inputs.report import SourceReport
from vicinal.interactions.pairs import pair_ends, pair_keys
from vicinal.interactions.proteins import Proteins
from vicinal.interactions.results.ranking import Ranking, ScoredPairs
from vicinal.interactions.results.run import Run
from vicinal.interactions.workers import block_size, split
from vicinal.io.graphml import write_graphml
from vicinal.io.output import restored, table_writer, write_table
from vicinal.io.records import reading_stored, require
from vicinal.workflows.folders import OutputFolder

RANKED, PARTNERS, NETWORK = "ranked.tsv", "partners.tsv", "network.graphml"
COMPLEXES, SOURCES, UNRESOLVED = "complexes.tsv", "sources.tsv", "unresolved.tsv"
MAX_NETWORK_EDGES = 250_000


def write_ranking(folder: OutputFolder, run: Run, ranking: Ranking) -> None:
    """The ranked table with every attribute, and the pairs that pass the cutoff as a network."""
    names, edges = run.model.names, []
    with table_writer(folder.file(RANKED)) as write:
        for block in split(len(ranking.keys), block_size(len(names))):
            part = slice(block.start, block.stop)
            keys, rows = ranking.keys[part], run.model.rows(ranking.keys[part], run.n_jobs)
            table = run.study.frame(keys).hstack(run.verdicts(keys, ranking.scores[part]))
            table = table.with_row_index("rank", block.start + 1).with_columns(
                estimated_precision=ranking.precision[part].astype(np.float32),
                known_share=ranking.known_share[part].astype(np.float32),
                evidence=run.support(rows),
            )
            write(table.hstack(pl.from_numpy(rows, names, orient="row").fill_nan(None)))
            edges.append(table.filter("interacts", pl.col("rank") <= MAX_NETWORK_EDGES))
    network = pl.concat(edges)
    nodes = pl.concat(network.select(id=f"protein_{end}", name=f"name_{end}") for end in "ab")
    ends = ["protein_a", "protein_b"]
    network = network.select(
        *ends, pl.exclude(*ends, "name_a", "name_b", "interacts", "known_share")
    )
    write_graphml(folder.file(NETWORK), network, nodes.unique().sort("id"))


def write_partners(folder: OutputFolder, run: Run, best: ScoredPairs, count: int) -> None:
    """Each protein's ``count`` best partners, whether or not they pass the cutoff."""
    a, b = pair_ends(best.keys)
    own, other = np.r_[a, b], np.r_[b, a]
    keys, scores = np.tile(best.keys, 2), np.tile(best.scores, 2)
    order = np.lexsort((other, -scores, own))
    ranks = 1 + np.arange(len(order)) - np.searchsorted(own[order], own[order])
    order, ranks = order[ranks <= count], ranks[ranks <= count]
    table = run.study.proteins.frame_of(own[order], other[order]).with_columns(rank=ranks)
    write_table(table.hstack(run.verdicts(keys[order], scores[order])), folder.file(PARTNERS))


def write_complexes(folder: OutputFolder, complexes: pl.DataFrame) -> None:
    """The members of each complex; only the heading, if there is none."""
    write_table(complexes, folder.file(COMPLEXES))


def read_ranked(run: Path, proteins: Proteins) -> ScoredPairs:
    """The pairs of a run's ranked table."""
    a, b, scores = _read_back(run / RANKED, proteins, ["protein_a", "protein_b"], "score")
    found = ScoredPairs(pair_keys(a, b), scores.cast(pl.Float64, strict=False).to_numpy())
    return ScoredPairs.merge([found])


def read_found_complexes(run: Path, proteins: Proteins) -> sparse.csr_array:
    """Complexes by proteins, from a run's table of them."""
    members, names = _read_back(run / COMPLEXES, proteins, ["protein"], "complex")
    rows = (names.rank("dense") - 1).to_numpy()
    return incidence(np.c_[rows, members], (names.n_unique(), len(proteins)))


def _read_back(path: Path, proteins: Proteins, ids: list[str], other: str) -> list[pl.Series]:
    """The columns ``ids`` as indices, and then the column ``other`` as text."""
    if not path.is_file():
        raise InputError("the run lacks this table; `vicinal predict` will make it", path)
    with reading_stored(path, "this table has changed since the run"):
        table = pl.read_csv(path, separator="\t", columns=[*ids, other], infer_schema=False)
        indices = [pl.Series(proteins.resolve(restored(table[name]))) for name in ids]
        require(all((own >= 0).all() for own in indices), "its proteins")
    return [*indices, table[other]]


def write_sources(folder: OutputFolder, reports: list[SourceReport]) -> None:
    """What became of each source, and every id that could not be used."""
    write_table(source_table(reports), folder.file(SOURCES))
    lost = [
        (report.name, text, why)
        for report in reports
        for why, ids in (
            ("unknown", report.unknown_ids),
            ("ambiguous", report.ambiguous_ids),
            ("looks like a date", report.date_like_ids),
        )
        for text in ids
    ]
    schema = dict.fromkeys(["source", "id", "reason"], pl.String)
    write_table(pl.DataFrame(lost, schema, orient="row"), folder.file(UNRESOLVED))


def source_table(reports: list[SourceReport]) -> pl.DataFrame:
    """One row for each source."""
    shares = ["coverage", "known_measured", "known_supported", "random_supported"]
    rows = [
        {
            "source": report.name,
            "kind": report.kind,
            "rows_read": report.rows_read,
            "ids_unresolved": len(report.unresolved_ids),
            "proteins": report.proteins,
            **{share: getattr(report, share) for share in shares},
            "set_aside": "; ".join(f"{n} {why}" for why, n in report.set_aside.items()) or None,
            "preparation": " ".join(report.preparation) or None,
        }
        for report in reports
    ]
    frame = pl.DataFrame(
        rows, schema_overrides=dict.fromkeys(shares, pl.Float64), infer_schema_length=None
    )
    return frame.with_columns(pl.col(shares).round(5))
