"""Modules of real expression data beside those of Leiden, ICA, WGCNA and k-means."""

import subprocess
import tempfile
import warnings
from functools import cache, partial
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.decomposition import FastICA
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph

from benches.harness import THREADS, best_time, table
from benches.map.truths import SOURCES, Case, members_of
from benches.network.peers import rscript
from vicinal import SimilarityMap
from vicinal.stats.correlation import standardize

JUDGED = list(SOURCES)[:4]
"""The defaults were chosen on the other data sets."""

case_of = cache(Case.of)


def ours(values, seed=0):
    return SimilarityMap(n_jobs=THREADS, random_state=seed).fit(values).labels_


def leiden(z, resolution=5):
    import igraph
    import leidenalg

    graph = igraph.Graph(len(z), np.transpose(kneighbors_graph(z, 15).nonzero())).simplify()
    kind = leidenalg.RBConfigurationVertexPartition
    found = leidenalg.find_partition(graph, kind, resolution_parameter=resolution, seed=0)
    return members_of(np.array(found.membership))


def ica(z):
    """Each tail of 40 components is a module: the genes beyond three standard deviations."""
    with warnings.catch_warnings(action="ignore"):
        sources = FastICA(40, random_state=0).fit_transform(z)
    return sparse.csr_array(np.hstack([sources > 3, sources < -3]))


def k_means(z, count):
    return members_of(KMeans(count, random_state=0).fit_predict(z))


def wgcna(z):
    """The seconds that it takes inside R, and the modules."""
    with tempfile.TemporaryDirectory() as folder:
        z.tofile(Path(folder, "x.bin"))
        script = Path(__file__).with_name("wgcna.R")
        command = [rscript("WGCNA"), script, folder, *map(str, z.shape)]
        subprocess.run(command, capture_output=True, check=True)
        found = np.fromfile(Path(folder, "labels.bin"))
    return float(found[0]), members_of(found[1:].astype(int))


@cache
def peers_of(name):
    """WGCNA's seconds, and each peer's modules."""
    z = np.nan_to_num(standardize(case_of(name).values))
    seconds, modules = wgcna(z)
    return seconds, {"Leiden": leiden(z), "ICA": ica(z), "WGCNA": modules}


def compare():
    """Each method's score, beside that of the same modules with the genes shuffled."""
    rows = []
    for name in SOURCES:
        case = case_of(name)
        labels, z = ours(case.values), np.nan_to_num(standardize(case.values))
        found = [members_of(labels), *peers_of(name)[1].values(), k_means(z, labels.max() + 1)]
        cells = (f"{case.score(own):.3f} ({case.chance(own):.3f})" for own in found)
        rows.append((name, labels.max() + 1, f"{np.mean(labels < 0):.0%}", *cells))
    methods = ["vicinal", "Leiden", "ICA", "WGCNA", "k-means"]
    return table(["data; truth", "modules", "in none", *methods], rows)


def speed():
    rows = []
    for name in JUDGED:
        values = case_of(name).values
        seconds, peer = best_time(partial(ours, values), 3)[0], peers_of(name)[0]
        rows.append((name, "{:,} by {:,}".format(*values.shape), seconds, peer, peer / seconds))
    return table(["data", "genes by samples", "vicinal, s", "WGCNA, s", "times vicinal's"], rows)


def stability():
    """Adjusted Rand indices between two runs; and how much added noise is left out."""
    rows, random = [], np.random.default_rng(0)
    for name in JUDGED:
        values = case_of(name).values
        labels, order = ours(values), random.permutation(len(values))
        most = random.permutation(values.shape[1])[values.shape[1] // 10 :]
        pairs = [
            (labels, ours(values, seed=1)),
            (labels[order], ours(values[order])),
            (labels, ours(values[:, most])),
        ]
        noise = random.permuted(values[order[: len(values) // 5]], axis=1)
        left_out = np.mean(ours(np.vstack([values, noise]))[len(values) :] < 0)
        agreements = (f"{adjusted_rand_score(*pair):.2f}" for pair in pairs)
        rows.append((name, *agreements, f"{left_out:.0%}"))
    changes = ["another seed", "genes reordered", "a tenth of samples left out"]
    return table(["data", *changes, "noise genes in no module"], rows)
