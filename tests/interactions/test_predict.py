import shutil
import subprocess
import sys
from dataclasses import replace

import networkx as nx
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.interactions.quick_run import QUICK
from vicinal import InputError, open_run, predict
from vicinal.interactions import Profiles, Screen, Study, Workers, prepare, train
from vicinal.interactions.pairs import locate
from vicinal.stats.curves import precision_recall

PAIR = ["protein_a", "protein_b"]


@pytest.fixture(scope="module")
def run(summary):
    return open_run(summary.out)


@pytest.fixture(scope="module")
def everything(summary, simulated):
    truth = simulated.truth.with_columns(true=True)
    scores = pl.read_parquet(summary.out / "scores").join(
        truth, on=PAIR, how="left", maintain_order="left"
    )
    return scores.fill_null(False)


def read(path):
    return pl.read_csv(path, separator="\t", infer_schema_length=None)


def test_the_ranked_table_is_the_top_of_all_scores(summary, everything, run):
    ranked = read(summary.out / "ranked.tsv")
    assert everything.height == everything.select(PAIR).n_unique() == 600 * 599 // 2
    best = everything.sort("score", descending=True, maintain_order=True).head(ranked.height)
    columns = [*PAIR, "score", "probability"]
    assert_frame_equal(ranked.select(columns), best.select(columns), check_exact=True)
    assert (
        ranked["interacts"].sum()
        == summary.n_predicted
        == (everything["score"] >= run.cutoff).sum()
    )
    is_good = (ranked["estimated_precision"] >= 0.5) & (ranked["probability"] >= 0.1)
    assert (ranked["interacts"] == is_good).all()
    assert ranked["probability"].is_sorted(descending=True)


def test_estimated_precision_follows_its_definition(summary):
    passing = read(summary.out / "ranked.tsv").filter("interacts")
    new = passing.filter(~pl.col("known"))["probability"]
    assert passing["estimated_precision"][-1] == pytest.approx(new.mean())
    assert (summary.n_new, summary.n_new_right) == (len(new), round(new.sum()))
    assert f"About {summary.n_new_right} of those should be right" in "".join(summary.lines())
    assert passing["known_share"][-1] == pytest.approx(passing["known"].mean())


def test_the_figures_agree_with_the_hidden_truth(summary, everything, run, simulated):
    passing = everything.filter(pl.col("score") >= run.cutoff)
    true_precision = passing["true"].mean()
    assert summary.known_share < 0.5 <= true_precision
    n_new_true = passing["true"].sum() - (summary.n_predicted - summary.n_new)
    assert n_new_true == pytest.approx(summary.n_new_right, rel=0.2)
    assert summary.known_share == pytest.approx(
        true_precision * summary.n_known / simulated.truth.height, abs=0.04
    )
    assert summary.recall == pytest.approx(passing["true"].sum() / simulated.truth.height, abs=0.06)


def test_the_score_beats_every_single_attribute(everything, run):
    rows = run.study.attributes.rows(run.study.space.block(0, run.study.space.size))
    combined, *single = (
        precision_recall(everything["true"], np.nan_to_num(scores)).average_precision
        for scores in (everything["score"].to_numpy(), *rows.T)
    )
    assert combined > 1.3 * max(single)


def test_probabilities_are_calibrated_and_cautious(everything):
    for low, high in [(0.001, 0.02), (0.02, 0.2), (0.2, 1)]:
        band = everything.filter(pl.col("probability").is_between(low, high))
        ratio = band["true"].mean() / band["probability"].mean()
        assert 0.6 < ratio < 2


def test_each_proteins_best_partners(summary, everything, run):
    both = pl.concat(
        [everything, everything.rename({"protein_a": "protein_b", "protein_b": "protein_a"})],
        how="diagonal",
    )
    best = (
        both.sort("protein_a", -pl.col("score"), "protein_b")
        .group_by("protein_a", maintain_order=True)
        .head(10)
    )
    listed = read(summary.out / "partners.tsv")
    assert_frame_equal(listed.select(*PAIR, "score"), best.select(*PAIR, "score"), check_exact=True)
    name = listed["name_a"][50]
    assert (
        run.partners(name.lower(), 10)["protein_b"].to_list()
        == listed.filter(name_a=name)["protein_b"].to_list()
    )


def test_the_network_holds_the_pairs_that_pass(summary):
    graph = nx.read_graphml(summary.out / "network.graphml")
    passing = read(summary.out / "ranked.tsv").filter("interacts")
    assert set(map(frozenset, graph.edges)) == set(map(frozenset, passing.select(PAIR).rows()))


def test_score_gives_the_very_scores_of_the_screen(summary, everything, command, tmp_path):
    some = everything.sample(300, seed=0, shuffle=True)
    asked = some.select(protein_a="protein_b", protein_b=pl.col("protein_a").str.to_lowercase())
    odd = pl.DataFrame({"protein_a": ["nobody", "SIM00001"], "protein_b": ["SIM00001"] * 2})
    pl.concat([asked, odd]).write_csv(tmp_path / "pairs.csv")
    moved = shutil.copytree(summary.out, tmp_path / "moved")
    command("score", moved, tmp_path / "pairs.csv", "--out", tmp_path / "scores.tsv")
    scores = read(tmp_path / "scores.tsv")
    assert scores["score"].to_list() == [*some["score"], None, None]
    assert scores["probability"].to_list() == [*some["probability"], None, None]


def test_contributions_add_up_and_similar_pairs_are_known(summary, run, command):
    top = read(summary.out / "ranked.tsv").filter(~pl.col("known")).row(0, named=True)
    found = run.explain(top["name_b"], top["protein_a"])
    assert found.baseline + found.sources["contribution"].sum() == pytest.approx(top["score"])
    assert found.baseline + found.halves["contribution"].sum() == pytest.approx(top["score"])
    assert run.score(found.similar["protein_a"], found.similar["protein_b"])["known"].all()
    assert found.similar["similarity"].is_sorted(descending=True)
    assert (
        found.similar["name_a"][0]
        in command("explain", summary.out, top["name_a"], top["name_b"]).stdout
    )
    assert "no protein 'nobody'" in command("partners", summary.out, "nobody", exit_code=1).stderr


def test_a_hit_is_credited_to_the_screen_that_found_it(summary, run):
    ranked = read(summary.out / "ranked.tsv")
    names = ranked["evidence"].fill_null("").str.split("; ")
    is_hit = ranked["two_hybrid.found"].fill_null(0) > 0
    assert (names.list.contains("two_hybrid") == is_hit).all()

    def credit(pairs):
        sources = pl.concat(run.explain(a, b).sources for a, b in pairs.select(PAIR)[:4].rows())
        return sources.filter(source="two_hybrid")["contribution"]

    assert credit(ranked.filter(is_hit)).min() > credit(ranked.filter(~is_hit)).max()


def test_a_pair_that_fails_the_gate_is_explained_by_the_gate(everything, run):
    a, b, score = everything.sort("score").select(*PAIR, "score").row(0)
    found = run.explain(a, b)
    assert found.halves.is_empty()
    assert found.baseline + found.sources["contribution"].sum() == pytest.approx(score)


@pytest.mark.parametrize("scoring", ["combined", "learned"])
def test_no_pair_is_scored_by_a_model_that_knew_its_label(run, scoring):
    study = replace(run.study, training=QUICK.model_copy(update={"scoring": scoring}))
    model = run.model if scoring == "combined" else train(study)
    # The known network lacks only a pair's own part of its fold.
    place_of = model.folds.part_of if scoring == "combined" else model.folds.of
    changed = train(
        study.keeping((place_of(study.positives) != 0) | (np.arange(len(study.positives)) % 2 == 0))
    )
    keys = np.union1d(study.positives, study.space.block(0, study.space.size)[::5])
    before, after = (own.score(study.attributes, keys) for own in (model, changed))
    is_first = place_of(keys) == 0
    np.testing.assert_array_equal(before[is_first], after[is_first])
    assert (before[~is_first] != after[~is_first]).any()


def test_weighted_negatives_represent_the_space(run, everything):
    for rows in (run.model.training, run.model.held_out):
        assert rows.weights.sum() == pytest.approx(run.study.space.size, rel=0.08)
        assert (rows.weights[rows.labels == 1] == 1).all()
    keys = run.study.space.block(0, run.study.space.size)
    is_mined = locate(keys, run.model.training.keys) >= 0
    assert is_mined[everything["score"].to_numpy() >= run.cutoff].mean() > 10 * is_mined.mean()


def test_knn_scoring_is_equation_3(run):
    study = replace(
        run.study,
        training=QUICK.model_copy(
            update={"scoring": "knn", "n_neighbors": 25, "negatives": "random"}
        ),
    )
    model = train(study)
    keys = study.positives[model.folds.of(study.positives) == 1][:20]
    grown_on = model.folds.of(model.training.keys) != 1
    leaves = model.forests[1].apply(study.attributes.rows(model.training.keys[grown_on]))
    signs = 2.0 * model.training.labels[grown_on] - 1
    queries = model.forests[1].apply(study.attributes.rows(keys))
    for own, score in zip(queries, model.score(study.attributes, keys), strict=True):
        similarity = (leaves == own).mean(axis=1)
        last = np.sort(similarity)[-25]
        shares = np.where(
            similarity == last,
            (25 - (similarity > last).sum()) / (similarity == last).sum(),
            similarity > last,
        )
        assert score == pytest.approx(np.sum(shares * similarity * signs))


def test_shuffled_labels_score_at_chance(run):
    study = replace(run.study, positives=run.study.space.sample(400, seed=5))
    model = train(study)
    assert model.curve().average_precision < 3 * study.prevalence
    assert (model.verdict, model.estimated_cutoff(0.001)) == ("chance", np.inf)


def test_the_runs_own_estimate_holds_for_pairs_that_it_never_knew(everything, run):
    is_new = ~run.study.is_known(run.study.space.block(0, run.study.space.size))
    scores, is_true = (everything[name].to_numpy()[is_new] for name in ("score", "true"))
    # Its estimate counts the undiscovered interactions among the negatives, and so must this.
    labels = np.r_[np.ones(is_true.sum()), np.zeros(len(scores))]
    held_out = precision_recall(labels, np.r_[scores[is_true], scores], run.study.prevalence)
    assert run.model.curve().average_precision == pytest.approx(
        held_out.average_precision, abs=0.04
    )


def test_a_later_list_confirms_what_it_has_of_the_new_pairs(
    study_file, summary, simulated, tmp_path
):
    out = shutil.copytree(summary.out, tmp_path / "run")
    later = simulated.truth[::2]
    later.select(PAIR[::-1]).write_csv(tmp_path / "later.csv")
    found = predict(study_file, out, confirm=tmp_path / "later.csv")
    new = read(out / "ranked.tsv").filter(~pl.col("known"))
    n_confirmed = new.filter("interacts").join(later, on=PAIR).height
    assert (found.confirmation.n_called, found.confirmation.n_confirmed) == (
        summary.n_new,
        n_confirmed,
    )
    assert (
        found.confirmation.n_listed
        == later.join(simulated.tables["known"], on=PAIR, how="anti").height
    )
    assert found.confirmation.depths[0] == (100, new[:100].join(later, on=PAIR).height)
    for text in ("".join(found.lines()), (out / "report.html").read_text(encoding="utf-8")):
        assert f"It confirms {n_confirmed} of" in text
    with pytest.raises(InputError, match=r"known.tsv: every pair here is known already"):
        predict(study_file, out, confirm=study_file.parent / "known.tsv")


def test_complexes_are_held_out_whole(simulated):
    tables = simulated.tables
    complexes = tables["pathways"].with_columns(
        pl.format("{}/{}", "pathway", pl.int_range(pl.len()).over("pathway") // 5)
    )
    evidence = [Profiles(name="expression", data=tables["expression"])]
    study = prepare(
        Study(
            prevalence=0.01,
            proteins=tables["proteins"],
            complexes=complexes,
            evidence=evidence,
            training=QUICK,
        )
    )
    folds = train(study).folds.of(study.positives)
    assert len(set(zip(study.groups, folds, strict=True))) == len(set(study.groups)) > 50
    assert set(folds) == {0, 1, 2}


@pytest.mark.parametrize("form", ["sets", "list"])
def test_everything_stays_within_the_search_space(simulated, everything, tmp_path, form):
    tables, ids = simulated.tables, simulated.tables["proteins"].select("protein")
    inside = everything.filter(pl.col("protein_a") <= "SIM00200", pl.col("protein_b") > "SIM00200")
    space = (
        {"first": ids[:200], "second": ids[200:]}
        if form == "sets"
        else {"pairs": inside.select(PAIR)}
    )
    negatives = inside.filter(~pl.col("true")).select(PAIR).head(50)
    study = Study(
        prevalence=0.01,
        proteins=ids.to_pandas(),
        known=tables["known"],
        negatives=negatives,
        space=space,
        training=QUICK,
        evidence=[Screen(name="ap", data=tables["purifications"].to_arrow(), model="matrix")],
    )
    predict(study, tmp_path, all_scores=True)
    assert_frame_equal(pl.read_parquet(tmp_path / "scores").select(PAIR), inside.select(PAIR))
    run = open_run(tmp_path)
    assert run.study.space.contains(run.model.held_out.keys).all()
    assert (locate(run.study.negatives, run.model.training.keys) >= 0).sum() == 50
    assert run.score(["SIM00001"], ["SIM00002"]).row(0) == (None,) * 4


def test_threads_and_shards_change_nothing(run):
    model = train(run.study, workers=Workers(n_jobs=1, shard_size=77_777))
    np.testing.assert_array_equal(model.held_out_scores, run.model.held_out_scores)


def test_one_id_stands_for_a_list(run):
    a, b, c = run.study.proteins.ids[:3]
    both = run.score([a, a], [b, c])
    assert_frame_equal(run.score(a, [b, c]), both)
    assert_frame_equal(run.score(a, b), both.head(1))
    with pytest.raises(InputError, match="2 and 3 entries"):
        run.score([a, b], [a, b, c])


def test_a_question_to_a_run_loads_neither_readers_nor_training(summary):
    code = (
        "import sys; from vicinal.workflows.predict.lookup import explain, partners;"
        "partners(sys.argv[1], 'SIM00001'); explain(sys.argv[1], 'SIM00001', 'SIM00002');"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code, summary.out], text=True).split()
    assert not {"sklearn", "scipy.optimize", "vicinal.interactions.study.file"} & set(loaded)
    assert "vicinal.interactions.inputs.tables" not in loaded
