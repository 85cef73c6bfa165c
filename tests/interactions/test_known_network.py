"""What the known interactions around a pair say of it, as attributes and by name."""

import numpy as np
import polars as pl
import pytest
from scipy import sparse

from tests.reference import pair_attributes as reference
from vicinal.interactions import Annotations, Screen
from vicinal.interactions.graphs import heaviest
from vicinal.interactions.learning.folds import PairFolds
from vicinal.interactions.learning.network import NAMES, KnownNetwork
from vicinal.interactions.results.reasons import reasons_for


def frame(rows):
    return pl.DataFrame(sorted(rows), ["a", "b"], orient="row")


@pytest.mark.parametrize("without_fold", [None, 2])
def test_the_attributes_follow_their_definitions_without_the_pairs_part(small, ids, without_fold):
    random = np.random.default_rng(0)
    known, listed = (
        {tuple(sorted(random.choice(ids, 2, replace=False).tolist())) for _ in range(50)}
        for _ in "ab"
    )
    families = [random.choice(ids, size, replace=False).tolist() for size in (2, 3, 4, 6, 9)]
    terms = frame((protein, f"T{at}") for at, own in enumerate(families) for protein in own)
    case = small(
        Screen(name="s", data=frame(listed)), Annotations(name="t", data=terms),
        known=frame(known), prevalence=0.2,
    )  # fmt: skip
    study, folds = case.study, PairFolds.make(case.study, 0)
    keys = np.union1d(study.positives[::3], study.space.sample(40, 0))
    network = KnownNetwork.of(study.positives, folds, study.attributes)
    rows = network.rows(keys, 1, without_fold=without_fold)
    assert rows.any(axis=0).all()
    for key, part, row in zip(keys, folds.part_of(keys), rows, strict=True):
        is_seen = (folds.part_of(study.positives) != part) & (
            folds.of(study.positives) != without_fold
        )
        seen = case.named(study.positives[is_seen])
        expected = reference.known_network(seen, listed, families, *case.named([key])[0])
        assert dict(zip(NAMES, row, strict=True)) == pytest.approx(expected, rel=1e-5)


def test_a_row_keeps_its_heaviest_links():
    random = np.random.default_rng(0)
    dense = random.random((40, 40)) * (random.random((40, 40)) < np.linspace(0, 0.6, 40)[:, None])
    expected = np.where(dense >= np.sort(dense, axis=1)[:, [-5]], dense, 0)
    np.testing.assert_array_equal(heaviest(sparse.csr_array(dense), 5).toarray(), expected)


def test_reasons_name_terms_partners_and_interacting_relatives(small):
    terms = {"KINASE": [0, 2], "CYCLIN": [1, 3], "NUCLEUS": [0, 1, 9], "OTHER": range(10, 30)}
    rows = frame((f"P{at:02}", term) for term, own in terms.items() for at in own)
    known = frame([("P02", "P03"), ("P00", "P05"), ("P01", "P05"), ("P00", "P06")])
    study = small(Annotations(name="pfam", data=rows), known=known).study
    assert reasons_for(study, 0, 1).rows() == [
        ("known_network", "shared_partners", "P05"),
        ("pfam", "shared", "NUCLEUS"),
        (
            "pfam",
            "known_pair_nearby",
            "P02 interacts with P03, and P00 shares KINASE with P02 and P01 shares CYCLIN with P03",
        ),
    ]
    assert reasons_for(study, 7, 8).is_empty()
