"""Each preset beside its peers, all at their defaults and from the same array."""

import warnings
from functools import partial

import numpy as np
from scipy.spatial.distance import pdist

from benches.harness import THREADS, best_time, table
from benches.map import data
from vicinal import SimilarityMap


def ours(values, preset="neighbors", **options):
    model = SimilarityMap(preset, metric="euclidean", n_jobs=THREADS, random_state=0, **options)
    return model.fit_transform(values)


def _scikit_learn(values):
    from sklearn.manifold import MDS

    return MDS(init="classical_mds", n_init=1).fit_transform(values)


def _s_gd2(values):
    import s_gd2

    d = pdist(values)
    return s_gd2.mds_direct(len(values), d, np.ones_like(d), random_seed=0)


def _open_tsne(values):
    import openTSNE

    return openTSNE.TSNE(n_jobs=THREADS, random_state=0).fit(values)


def _umap(values):
    import umap

    return umap.UMAP(n_jobs=THREADS).fit_transform(values)  # a seed would cost it its threads


def _pacmap(values):
    import pacmap

    return pacmap.PaCMAP().fit_transform(values)


def distances(names, top=None):
    methods = {
        "vicinal": partial(ours, preset="distances"),
        "scikit-learn MDS": _scikit_learn,
        "s_gd2": _s_gd2,
    }
    for method in methods.values():
        method(data.simulated(100, 10))
    rows = []
    for name in names:
        values = data.profiles(name, top)
        runs = {
            label: best_time(partial(method, values), 15, 2.0) for label, method in methods.items()
        }
        rows += [
            (
                f"{name}, {len(values):,}",
                label,
                seconds,
                seconds / runs["vicinal"][0],
                f"{data.stress(values, places):.6f}",
            )
            for label, (seconds, places) in runs.items()
        ]
    return table(["genes", "method", "seconds", "times vicinal's", "stress"], rows)


def _compare(sets, peers):
    warnings.simplefilter("ignore")
    methods = {"vicinal": ours, "vicinal, fast": partial(ours, fast=True), **peers}
    for method in methods.values():
        # Large enough to compile UMAP's approximate search too.
        method(data.simulated(500 if method is _open_tsne else 4200, 10))
    rows = []
    for name, values in sets.items():
        judge = data.Judge(values)
        runs = {
            label: best_time(partial(method, values), 5, 2.0) for label, method in methods.items()
        }
        rows += [
            (
                f"{name}, {len(values):,}",
                label,
                seconds,
                seconds / runs["vicinal"][0],
                *(f"{x:.3f}" for x in judge(places)),
            )
            for label, (seconds, places) in runs.items()
        ]
    return table(
        ["data", "method", "seconds", "times vicinal's", "recall", "rank correlation"], rows
    )


def neighbors():
    sets = {name: data.profiles(name) for name in data.FILES}
    return _compare(sets, {"openTSNE": _open_tsne, "UMAP": _umap, "PaCMAP": _pacmap})


def large():
    sets = {"shifted MNIST": data.shifted_digits(), "simulated": data.simulated(100_000, 50)}
    return _compare(sets, {"openTSNE": _open_tsne, "UMAP": _umap, "PaCMAP": _pacmap})
