"""Modules of real expression data beside those of Leiden, ICA, WGCNA and k-means."""

import subprocess
import tempfile
import warnings
from functools import partial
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

HEADER = [
    "data; truth",
    "modules",
    "vicinal",
    "Leiden",
    "ICA",
    "WGCNA",
    "k-means",
    "WGCNA's time over ours",
]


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


def compare():
    """Each method's score, beside that of the same modules with the genes shuffled."""
    rows = []
    for name in SOURCES:
        case = Case.of(name)
        z = np.nan_to_num(standardize(case.values))
        seconds, labels = best_time(partial(ours, case.values), 3)
        found = {
            "vicinal": (seconds, members_of(labels)),
            "Leiden": best_time(partial(leiden, z), 1),
            "ICA": best_time(partial(ica, z), 1),
            "WGCNA": wgcna(z),
            "k-means": best_time(partial(k_means, z, labels.max() + 1), 1),
        }
        rows.append(row_of(name, case, found))
    return table(HEADER, rows)


def row_of(name, case, found):
    cells = (f"{case.score(own):.3f} ({case.chance(own):.3f})" for _, own in found.values())
    seconds, modules = found["vicinal"]
    return name, modules.shape[1], *cells, found["WGCNA"][0] / seconds


def stability():
    """Adjusted Rand indices between two runs."""
    rows, random = [], np.random.default_rng(0)
    for name in list(SOURCES)[:4]:
        values = Case.of(name).values
        labels, order = ours(values), random.permutation(len(values))
        most = random.permutation(values.shape[1])[values.shape[1] // 10 :]
        pairs = [
            (labels, ours(values, seed=1)),
            (labels[order], ours(values[order])),
            (labels, ours(values[:, most])),
        ]
        rows.append((name, *(f"{adjusted_rand_score(*pair):.2f}" for pair in pairs)))
    return table(["data", "another seed", "genes reordered", "a tenth of samples left out"], rows)
