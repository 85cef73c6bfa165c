import gzip
from collections import Counter

import polars as pl
import pytest
from typer.testing import CliRunner

import vicinal
from vicinal.cli import app
from vicinal.datasets.simulated import simulate_study
from vicinal.interactions import Training
from vicinal.io.fasta import read_sequences
from vicinal.names import Matcher
from vicinal.workflows.predict.shortlist import shortlist


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Its ranked table is short, so that some shortlists must look beyond it."""
    folder = tmp_path_factory.mktemp("shortlist")
    file = simulate_study(200, seed=0).write(lambda name: folder / name)
    text = file.read_text().replace('name = "two_hybrid"', 'name = "two_hybrid"\nphysical = false')
    file.write_text(text)
    study = vicinal.Study.from_file(file)
    study = study.model_copy(update={"training": Training(n_estimators=24, folds=3)})
    vicinal.predict(study, folder / "run", top=50, precision=0.99)
    return folder / "run"


@pytest.fixture(scope="module")
def new_pairs(run):
    opened = vicinal.open_run(run)
    keys = opened.study.space.block(0, opened.study.space.size)
    table = opened.study.proteins.frame(keys).hstack(opened.verdicts(keys)).filter(~pl.col("known"))
    return table.sort("score", descending=True, maintain_order=True).select(pl.nth(0, 1)).rows()


def greedy(pairs, count, cap):
    uses, chosen = Counter(), []
    for pair in pairs:
        if len(chosen) < count and max(uses[end] for end in pair) < cap:
            uses.update(pair)
            chosen.append(set(pair))
    return chosen


def pairs_in(path):
    return [set(row) for row in pl.read_csv(path, separator="\t")["protein_a", "protein_b"].rows()]


@pytest.mark.parametrize(("count", "cap"), [(5, 5), (150, 2), (500, 1)])
def test_it_takes_the_best_new_pairs_under_the_cap(run, new_pairs, tmp_path, count, cap):
    summary = shortlist(run, tmp_path / "s.tsv", top=count, per_protein=cap)
    assert pairs_in(tmp_path / "s.tsv") == greedy(new_pairs, count, cap)
    assert any("No more" in line for line in summary.lines()) == (count == 500)


def test_baits_come_first_and_an_earlier_shortlist_is_left_out(run, new_pairs, tmp_path):
    baits, first, second = {"SIM00150", "SIM00199", "SIM00007"}, tmp_path / "1", tmp_path / "2"
    (tmp_path / "baits.txt").write_text("bait\r\nsim00150\r\nSIM00199\r\nNOSUCH\r\n")
    flags = ["shortlist", run, "--baits", tmp_path / "baits.txt", "--baits", "SIM00007", "--out"]
    assert "NOSUCH" in CliRunner().invoke(app, list(map(str, [*flags, first]))).stdout
    CliRunner().invoke(app, list(map(str, [*flags, second, "--exclude", first])))
    fitting = [pair for pair in new_pairs if baits & set(pair)]
    assert pairs_in(first) == greedy(fitting, 100, 5)
    assert pairs_in(second) == greedy([p for p in fitting if set(p) not in pairs_in(first)], 100, 5)
    assert set(pl.read_csv(first, separator="\t")["protein_a"]) == baits


def test_physical_evidence_is_a_pair_that_a_physical_experiment_lists(run, new_pairs, tmp_path):
    for options, name in (({"physical": True}, "purifications"), ({}, "two_hybrid")):
        shortlist(run, tmp_path / "s.tsv", top=40, **options or {"sources": [name]})
        listed = set(map(frozenset, pl.read_csv(run.parent / f"{name}.tsv", separator="\t").rows()))
        expected = greedy([pair for pair in new_pairs if frozenset(pair) in listed], 40, 5)
        assert pairs_in(tmp_path / "s.tsv") == expected


def test_sequences_are_paired_as_colabfold_reads_them(run, new_pairs, tmp_path):
    def sequence(protein):
        return "M" + "".join("ACDEFGHIKL"[int(digit)] for digit in protein[3:])

    absent, ids = new_pairs[0][0], vicinal.open_run(run).study.proteins.ids
    text = "".join(f">{own} a protein\nm\n{sequence(own)[1:]}*\n\n" for own in ids if own != absent)
    (fasta := tmp_path / "all.fa.gz").write_bytes(gzip.compress(text.encode("utf-8-sig")))
    for _ in range(2):
        summary = shortlist(run, tmp_path / "s.tsv", top=20, fasta=fasta)
    table = pl.read_csv(tmp_path / "s.tsv", separator="\t")
    pairs = [pair for pair in table["protein_a", "protein_b"].rows() if absent not in pair]
    expected = "".join(f">{a}__{b}\n{sequence(a)}:{sequence(b)}\n" for a, b in pairs)
    assert (tmp_path / "s.fasta").read_text() == expected
    assert summary.without_sequence == [absent] and table["residues"].sum() == 12 * len(pairs)


def test_it_overwrites_no_file_of_the_user_or_the_run(run, tmp_path):
    for name in ("mine.fasta", "other.fasta"):
        (tmp_path / name).write_text(">SIM00001\nMKV\n")
    for out, cause in (
        (tmp_path / "mine.tsv", "overwrite an input"),
        (tmp_path / "other.tsv", "not a file of paired sequences"),
        (run / "ranked.tsv", "overwrite an input"),
    ):
        with pytest.raises(vicinal.InputError, match=cause):
            shortlist(run, out, fasta=tmp_path / "mine.fasta")
    assert [file.read_text() for file in tmp_path.iterdir()] == [">SIM00001\nMKV\n"] * 2


def test_the_right_record_is_chosen_among_isoforms_decoys_and_other_species(write):
    file = write(
        ">sp|P12345-2|A_HUMAN OX=9606\nMISQFQRMLQNG\n>sp|P12345|A_HUMAN OX=9606\nMCAN\n"
        ">rev_sp|P02768|ALBU_HUMAN OX=9606 GN=ALB\nDECQYDECQY\n"
        ">sp|P02769|ALBU_BOVIN OX=9913 GN=ALB\nMCQWCQWCQW\n"
        ">tr|A0A087WWT3|X_HUMAN OX=9606 GN=ALB\nMTREMLLLLL\n"
        ">sp|P02768|ALBU_HUMAN OX=9606 GN=ALB\nMHMAN\n"
    )
    assert read_sequences(file, Matcher.of(["P12345", "ALB"]), {0, 1}) == {0: "MCAN", 1: "MHMAN"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("A\tMKV\n", "not FASTA: line 1"),
        ("\n", "no sequence|empty"),
        (">A\n" + "ACGT" * 20, "DNA or RNA"),
        (">A\nMK-V\n", "'-', which is no amino acid"),
    ],
)
def test_what_is_no_protein_fasta_is_refused(write, text, cause):
    with pytest.raises(vicinal.InputError, match=cause):
        read_sequences(write(text), Matcher.of(["A"]), {0})
