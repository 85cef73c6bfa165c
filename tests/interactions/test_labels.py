"""A pair that its file calls negative is never trained on as a known interaction."""

import numpy as np
import polars as pl
import pytest

from vicinal import InputError, SimilarityForestClassifier
from vicinal.io import delimited
from vicinal.io.attribute_tables import read_labelled_table

YES, NO = [("P00", "P01"), ("P02", "P03")], [("P04", "P05"), ("P06", "P07"), ("P08", "P09")]


def rows(yes="1", no="0", more=""):
    labelled = [(*pair, yes) for pair in YES] + [(*pair, no) for pair in NO]
    return "".join("\t".join(row) + more + "\n" for row in labelled)


@pytest.mark.parametrize(
    "text",
    [
        rows(),
        rows("1.0", "-1"),
        rows(more="\t"),
        rows("True", "False"),
        rows("PPI", "non-PPI"),
        "FOO\tBAR\t0\n" + rows(),
        "0\t1\t2\n" + rows(),
        *(f"a\tb\t{name}\n" + rows() for name in ("interaction", "Class", "y", "is_ppi")),
        "protein_a\tprotein_b\tinteracts\tknown\n" + rows("true", "false", "\ttrue"),
        "a\tb\tinteracts\n" + rows("true", "false") + "P10\tP11\t\n",
        "a\tb\tclass\tscore\n" + rows("interacting", "random", "\t0.5"),
    ],
)
def test_labels_are_found(small, write, text):
    study = small(known=write(text), negatives=write(text))
    assert (study.known, study.named(study.study.negatives)) == (YES, NO)


def test_a_file_sorted_by_label_is_judged_whole(small, write, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 100)
    assert small(known=write("P00\tP01\t1\n" * 300 + "P04\tP05\t0\n" * 300)).known == YES[:1]


def test_flags_under_another_heading_are_asked_about(small, write):
    file = write("a\tb\tin_contact\n" + rows())
    with pytest.raises(InputError, match=r'label = "in_contact" .* label = false'):
        small(known=file)
    assert small(known={"file": file, "label": "in_contact"}).known == YES
    assert small(known={"file": file, "keep": {"in_contact": 1}}).known == YES
    assert small(known={"file": file, "label": False}).known == YES + NO


@pytest.mark.parametrize(
    "text",
    [
        "a\tb\tpapers\n" + rows("1", "2"),
        "a\tb\tinteraction\n" + rows("pp", "binary"),
        "a\tb\tstrand\n" + rows("+", "-"),
        "a\tb\tmethod\n" + rows("two hybrid", "other"),
        rows("0.9", "0.4"),
    ],
)
def test_other_columns_are_no_labels(small, write, text):
    assert small(known=write(text)).known == YES + NO


def test_a_mistyped_label_is_placed(small, write):
    with pytest.raises(InputError, match=r"line 7, column 'y': the label 'l'"):
        small(known=write("a\tb\ty\n" + rows() + "P10\tP11\tl\n"))


def test_a_negative_of_one_isoform_gives_way(small, write):
    file = write("P10000-2\tP10001\t1\nP10000\tP10001\t0\nP10002\tP10001\t0\n")
    study = small(
        {"name": "all", "kind": "list", "file": file},
        proteins={"data": {"id": ["P10000", "P10001", "P10002"]}},
        known=file,
        negatives=file,
        prevalence=0.4,
    )
    assert study.named(study.study.negatives) == [("P10001", "P10002")]


@pytest.mark.parametrize(
    ("yes", "no"),
    [
        ("PPI", "non-PPI"),
        ("binder", "nonbinder"),
        ("bound", "unbound"),
        ("active", "inactive"),
        ("target", "decoy"),
        ("co-complex", "not co-complex"),
        ("intra", "inter"),
    ],
)
@pytest.mark.parametrize("n_positive", [3, 7])
def test_a_word_that_says_no_is_never_the_positive(write, yes, no, n_positive):
    file = write("label,x\n" + f"{yes},1\n" * n_positive + f"{no},0\n" * (10 - n_positive))
    assert read_labelled_table(file, "label").labels.sum() == n_positive


def test_a_prevalence_is_not_applied_to_the_label_that_says_no():
    x, y = pl.DataFrame({"x": np.arange(30.0)}), ["PPI"] * 20 + ["non-PPI"] * 10
    with pytest.raises(InputError, match="'non-PPI'"):
        SimilarityForestClassifier(prevalence="1:600").fit(x, y)
