"""Each gene's partners, and each regulator's targets."""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from benches.network.nuisances import batches, triplicates
from benches.network.truths import Regulation, expression
from vicinal import GaussianNetwork, InputError
from vicinal.network import simulate_network

NAMES = [f"g{gene}" for gene in range(320)]


def regulated(random, n_samples=150):
    """Each gene after the first 20 follows one of those, up or down."""
    X, truth = random.normal(size=(n_samples, 320)), np.zeros((20, 320), dtype=bool)
    causes = random.integers(20, size=300)
    X[:, 20:] += X[:, causes] * random.choice([-1, 1], 300)
    truth[causes, np.arange(20, 320)] = True
    return X, truth


def test_association_is_its_formula_and_keeps_the_sign():
    X, _ = simulate_network(300, 100)
    z = np.arctanh(np.corrcoef(X.T) - np.eye(300))
    levels = np.sort(z)[:, -10:].mean(axis=1)
    with pytest.warns(UserWarning, match="constant"):
        found = GaussianNetwork().fit(np.column_stack([X, np.ones(100)])).association_scores_
    np.testing.assert_allclose(found[:300, :300], z / np.outer(levels, levels) ** 0.25, atol=1e-5)
    np.testing.assert_array_equal(found, found.T)
    assert not found[300].any()


@pytest.mark.parametrize("nuisance", [lambda X, _: X, batches, triplicates])
def test_targets_are_found_in_the_given_order_of_regulators(nuisance):
    random = np.random.default_rng(0)
    X, truth = regulated(random)
    order = random.permutation(20)
    model = GaussianNetwork(regulators=[NAMES[place] for place in order])
    scores = model.fit(nuisance(X, random), names=NAMES).regulation_scores_
    assert average_precision_score(truth[order].ravel(), scores.ravel()) > 0.8
    assert not scores[np.arange(20), order].any()


def test_a_batch_gives_no_regulator_its_targets():
    random = np.random.default_rng(0)
    shifts = random.normal(0, 2, 320)
    X = random.normal(size=(100, 320)) + np.outer(np.arange(100) % 2, shifts)
    scores = GaussianNetwork(regulators=range(20)).fit(X).regulation_scores_[:, 20:]
    both = np.outer(abs(shifts[:20]) > 1.5, abs(shifts[20:]) > 1.5)
    assert roc_auc_score(both.ravel(), scores.ravel()) == pytest.approx(0.5, abs=0.06)


def test_an_unmeasured_regulator_is_named_and_keeps_its_row():
    X, _ = regulated(np.random.default_rng(0))
    with pytest.warns(UserWarning, match="absent or barely measured: other"):
        model = GaussianNetwork(regulators=["g1", "other", "g1"]).fit(X, names=NAMES)
    first, absent, again = model.regulation_scores_
    assert first.any() and not absent.any() and (first == again).all()
    with pytest.raises(InputError, match="none of the regulators"):
        GaussianNetwork(regulators=["other"]).fit(X, names=NAMES)
    with pytest.raises(InputError, match="needs the samples"):
        GaussianNetwork(regulators=[0]).fit_correlation(np.corrcoef(X.T), 150)


def test_the_regulation_of_e_coli(real_data):
    known = Regulation.of("ecoli")
    model = GaussianNetwork(regulators=known.regulators).fit(expression("ecoli")[0])
    assert known.aupr(model.regulation_scores_) > 0.105
