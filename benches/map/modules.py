"""Modules of real expression data beside those of Leiden, ICA, WGCNA and k-means."""

import subprocess
import tempfile
import warnings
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


def wgcna(z, network="unsigned"):
    """The seconds that it takes inside R, and the modules."""
    with tempfile.TemporaryDirectory() as folder:
        z.tofile(Path(folder, "x.bin"))
        script = Path(__file__).with_name("wgcna.R")
        command = [rscript("WGCNA"), script, folder, *map(str, z.shape), network]
        subprocess.run(command, capture_output=True, check=True)
        found = np.fromfile(Path(folder, "labels.bin"))
    return float(found[0]), members_of(found[1:].astype(int))
