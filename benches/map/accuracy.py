"""Clusters and features on simulated data, and the remedies for jamming."""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score, average_precision_score

from benches.harness import THREADS, table
from benches.map import data
from vicinal import SimilarityMap


def _model(seed, *preset, **options):
    return SimilarityMap(
        *preset, **{"metric": "euclidean", **options}, n_jobs=THREADS, random_state=seed
    )


def _planted(seed, spread, awkward):
    rng = np.random.default_rng(seed)
    if awkward:  # unequal clusters, heavy tails and unequal spreads: none is in the model
        labels = rng.choice(6, 1352, p=[0.4, 0.25, 0.15, 0.1, 0.06, 0.04])
        values = rng.standard_t(5, (1352, 300)) * np.sqrt(0.6)
        values[:, :20] *= rng.uniform(0.7, 1.3, (6, 20))[labels]
    else:
        labels, values = rng.integers(6, size=1352), rng.normal(size=(1352, 300))
    values[:, :20] += rng.normal(0, spread, (6, 20))[labels]
    return values, labels


def planted():
    rows = []
    for name, spread, awkward in [
        ("easy", 0.8, False),
        ("hard", 0.55, False),
        ("awkward", 0.8, True),
    ]:
        results = []
        for seed in range(10):
            values, labels = _planted(seed, spread, awkward)
            given, free = (_model(seed, n_clusters=count).fit(values) for count in (6, None))
            found = (
                given.labels_,
                free.labels_,
                KMeans(6, n_init=5, random_state=seed).fit_predict(values),
            )
            precision = average_precision_score(np.arange(300) < 20, given.feature_scores_)
            results.append(
                [precision, *(adjusted_rand_score(labels, own) for own in found), free.n_clusters_]
            )
        rows.append((name, *np.mean(results, axis=0)))
    header = [
        "test",
        "feature AP",
        "adjusted Rand, 6 given",
        "number chosen",
        "k-means, 6 given",
        "clusters chosen",
    ]
    return table(header, rows)


def noise():
    rows = []
    for metric in ("euclidean", "correlation"):
        models = [
            _model(seed, metric=metric).fit(np.random.default_rng(seed).normal(size=(1352, 300)))
            for seed in range(10)
        ]
        p_values = np.concatenate([model.feature_pvalues_ for model in models])
        shares = (f"{np.mean(p_values < level):.1%}" for level in (0.05, 0.01))
        selected = sum(int(model.selected_features_.sum()) for model in models)
        rows.append((metric, *shares, selected, sum(model.n_clusters_ == 1 for model in models)))
    return table(
        ["metric", "p < 0.05", "p < 0.01", "selected, of 3,000", "runs with one cluster, of 10"],
        rows,
    )


def jamming():
    remedies, rows = ["none", "langevin", "dynamics", "auto", "reduction"], []
    for name, values in [
        ("Gasch", data.profiles("Gasch", 1352)),
        ("digits", load_digits().data[:1352]),
    ]:
        energies = np.array(
            [
                [
                    _model(seed, "distances", init="random", remedy=remedy).fit(values).energy_
                    for seed in range(5)
                ]
                for remedy in remedies
            ]
        )
        excess = 100 * (energies / energies.min() - 1)
        rows.append((name, *(f"{np.median(own):.2f} / {own.max():.2f}" for own in excess)))
    return table(["data", *remedies], rows)
