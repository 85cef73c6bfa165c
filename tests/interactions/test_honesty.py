"""Studies that tempt a run to overstate: padding, study bias, leaked labels, complexes."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from vicinal import InputError, open_run, predict
from vicinal.datasets import simulate_study
from vicinal.interactions import Numbers, Profiles, Scores, Study, Training, prepare, train
from vicinal.interactions.pairs import pair_keys
from vicinal.stats.curves import precision_recall

N = 400
IDS = pl.Series([f"P{index:03}" for index in range(N)])
ALL = np.column_stack(np.triu_indices(N, 1))
QUICK = Training(n_estimators=45, n_negatives=4000, folds=3)
PAIR = ["protein_a", "protein_b"]


def pairs(rows, **columns):
    return pl.DataFrame({"protein_a": IDS[rows[:, 0]], "protein_b": IDS[rows[:, 1]], **columns})


def study(*evidence, prevalence, training=QUICK, **gold):
    return Study(
        prevalence=prevalence,
        proteins=IDS.to_frame("id"),
        evidence=evidence,
        training=training,
        **gold,
    )


def profiles(modules, noise, seed=0):
    random = np.random.default_rng(seed)
    values = random.normal(size=(N, 30))[modules] + noise * random.normal(size=(N, 30))
    return Profiles(name="expression", data=pl.DataFrame(values).insert_column(0, IDS.alias("id")))


def test_the_list_is_not_padded_when_nearly_everything_is_known(tmp_path):
    modules = np.arange(N) // 4
    truth = np.random.default_rng(0).permutation(ALL[modules[ALL[:, 0]] == modules[ALL[:, 1]]])
    given = study(profiles(modules, 0.5), prevalence=len(truth) / len(ALL), known=pairs(truth[60:]))
    summary = predict(given, tmp_path)
    ranked = pl.read_csv(tmp_path / "ranked.tsv", separator="\t", infer_schema_length=None)
    new = ranked.filter("interacts", ~pl.col("known"))
    n_true = new.join(pairs(truth), on=PAIR).height
    assert n_true >= 55 and n_true / new.height > 0.7 and new["probability"].min() >= 0.1
    assert summary.n_new_right == pytest.approx(n_true, rel=0.3)


def test_fame_alone_calls_nothing_and_says_why(tmp_path):
    random = np.random.default_rng(0)
    fame, truth = random.lognormal(0, 3, N), random.permutation(ALL)[:3800]
    odds = fame[truth].prod(axis=1)
    known = truth[random.choice(len(truth), 200, replace=False, p=odds / odds.sum())]
    papers = Numbers(name="papers", data=pl.DataFrame({"id": IDS, "papers": fame}))
    summary = predict(study(papers, prevalence="1:20", known=pairs(known)), tmp_path, precision=0.2)
    assert (summary.verdict, summary.n_predicted) == ("study bias", 0)
    for text in ("".join(summary.lines()), (tmp_path / "report.html").read_text(encoding="utf-8")):
        assert "no better than chance" in text
    run = open_run(tmp_path)
    assert run.model.curve().average_precision > 4 * run.study.prevalence
    assert not run.score(IDS[known[:, 0]], IDS[known[:, 1]])["interacts"].any()


class TestRestatedLabels:
    """200 of 790 interactions are known."""

    shuffled = np.random.default_rng(0).permutation(ALL)
    known, unknown, false = shuffled[:200], shuffled[200:790], shuffled[790:]

    def prepared(self, table, **options):
        source = Scores(name="db", data=table, **options)
        return prepare(study(source, prevalence="1:100", known=pairs(self.known)))

    @pytest.mark.parametrize(("n_known", "n_others"), [(170, 500), (130, 50), (200, 1200)])
    def test_a_list_of_them_is_refused_unless_vouched_for(self, n_known, n_others):
        table = pairs(np.r_[self.known[:n_known], self.false[:n_others]])
        with pytest.raises(InputError, match=r"'db' restates .* in 'listed'.*independent = true"):
            self.prepared(table)
        assert self.prepared(table, independent=True).reports[-1].known_supported == n_known / 200

    @pytest.mark.parametrize("sign", [1, -1])
    def test_any_column_may_hide_them_in_its_values(self, sign):
        noise = np.random.default_rng(1).normal(size=(2, 20_000))
        hidden = sign * (noise[1] + 8 * (np.arange(20_000) < 200))
        table = pairs(self.shuffled[:20_000], honest=noise[0], hidden=hidden)
        with pytest.raises(InputError, match=r"it has 9\d% in 'hidden'\."):
            self.prepared(table, values=["honest", "hidden"])

    @pytest.mark.parametrize(("recall", "n_false"), [(0.5, 0), (0.7, 50), (0.9, 700)])
    def test_a_good_experiment_passes(self, recall, n_false):
        found = [own[: int(recall * len(own))] for own in (self.known, self.unknown)]
        report = self.prepared(pairs(np.concatenate([*found, self.false[:n_false]]))).reports[-1]
        assert report.known_supported == recall


def test_other_evidence_tells_a_superb_experiment_from_a_leak():
    simulated = simulate_study(400, seed=2)
    tables, random = simulated.tables, np.random.default_rng(0)

    def prepared(listed):
        evidence = [Scores(name="new", data=listed), Profiles(name="e", data=tables["expression"])]
        given = {"proteins": tables["proteins"], "known": tables["known"], "evidence": evidence}
        return prepare(Study(prevalence=simulated.prevalence, **given))

    found = simulated.truth.sample(fraction=0.88, seed=0)
    assert prepared(found).reports[1].known_supported > 0.8
    known = found.join(tables["known"], on=PAIR)
    others = random.choice(tables["proteins"]["protein"], (2, found.height - known.height))
    with pytest.raises(InputError, match="'new' restates"):
        prepared(pl.concat([known, pl.DataFrame(dict(zip(PAIR, others, strict=True)))]))


def test_strings_curated_channels_are_refused_against_dip_and_screens_are_not(real_data):
    yeast = real_data / "yeast"

    def prepared(*evidence):
        proteins = {
            "file": yeast / "qi2004/YeastGeneListOrfGeneName-106_pval_v9.0.txt",
            "columns": [1, 2],
        }
        dip = {
            "file": yeast / "qi2004/yeast20041107.txt.gz",
            "columns": [3, 6],
            "keep": {"8": "*S*"},
        }
        return prepare(Study(prevalence="1:600", proteins=proteins, known=dip, evidence=evidence))

    string = yeast / "context/4932.protein.physical.links.full.v12.0.txt.gz"
    with pytest.raises(InputError, match=r"4\d% in 'database' and 4\d% in 'textmining'"):
        prepared(Scores(name="s", file=string, values=["homology", "database", "textmining"]))
    gavin = Scores(name="gavin", file=yeast / "screens/gavin2006_socioaffinity.txt.gz", values=3)
    assert prepared(gavin).reports[1].known_supported > 0.25


@pytest.fixture(scope="module")
def complexes():
    """One complex of 60, and a chain of small ones that each share two members with the next."""
    members = [range(60), *(range(start, start + 6) for start in range(58, 300, 4))]
    rows = [(IDS[protein], f"C{at}") for at, own in enumerate(members) for protein in own]
    modules = np.r_[np.zeros(60, dtype=int), 1 + np.arange(N - 60) // 4]
    return pl.DataFrame(rows, ["protein", "complex"], orient="row"), profiles(modules, 1.5)


def test_overlapping_complexes_give_level_folds_on_one_scale(complexes):
    table, evidence = complexes
    settings = QUICK.model_copy(update={"folds": 5})
    prepared = prepare(study(evidence, prevalence="1:20", complexes=table, training=settings))
    model = train(prepared)
    held, scores = model.held_out, model.held_out_scores
    folds = model.folds.of(held.keys)
    sizes = np.bincount(folds[held.labels > 0])
    assert len(sizes) == 5 and sizes.max() < 1.3 * sizes.min()

    def area(rows):
        return roc_auc_score(held.labels[rows], scores[rows], sample_weight=held.weights[rows])

    assert area(folds >= 0) == pytest.approx(
        np.mean([area(folds == f) for f in range(5)]), abs=0.02
    )
    correlation = prepared.attributes.rows(held.keys)[:, 0]
    single = precision_recall(held.labels, correlation, prepared.prevalence, held.weights)
    assert model.curve().average_precision > 0.97 * single.average_precision


def test_pairs_of_too_large_complexes_are_neither_negatives_nor_new(complexes, tmp_path):
    table, evidence = complexes
    predict(study(evidence, prevalence="1:20", complexes={"data": table, "max_size": 20}), tmp_path)
    run, large = open_run(tmp_path), ALL[(ALL < 58).all(axis=1)]
    for rows in (run.model.training, run.model.held_out):
        assert not np.isin(rows.keys, pair_keys(*large.T)).any()
    listed = pl.read_csv(tmp_path / "ranked.tsv", separator="\t", infer_schema_length=None)
    listed = listed.join(pairs(large), on=PAIR)
    assert listed.height > 100 and listed["known"].all()


def test_few_known_pairs_rank_no_worse_than_under_one_forest(tmp_path):
    simulated = simulate_study(500, known_share=0.05, seed=3)
    given, precisions = simulated.write(tmp_path), []
    for scoring in ("combined", "learned"):
        prepared = prepare(Study.given(given, scoring=scoring))
        truth = pair_keys(*(prepared.proteins.resolve(simulated.truth[end]) for end in PAIR))
        keys = np.setdiff1d(np.union1d(truth, prepared.space.sample(30_000, 0)), prepared.positives)
        curve = precision_recall(np.isin(keys, truth), train(prepared).score_pairs(keys), 0.01)
        precisions.append(curve.average_precision)
    assert precisions[0] > precisions[1]
