"""Threads, signals and forks."""

import _thread
import multiprocessing
import threading
import time

import numpy as np
import pytest

from tests.forest.cases import signal
from vicinal import SimilarityForestClassifier


@pytest.mark.parametrize("work", ["fit", "score"])
def test_other_threads_run_and_ctrl_c_stops_within_a_second(work):
    """The timer's thread can only fire while the GIL is free."""
    x, y = signal(400_000)
    n_trees = 300 if work == "fit" else 4000
    model = SimilarityForestClassifier(n_trees, scoring="knn", n_neighbors=5, random_state=0)
    if work == "score":
        model.fit(x[:1000], y[:1000])
    fired = []
    threading.Timer(0.5, lambda: (fired.append(time.monotonic()), _thread.interrupt_main())).start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(x, y) if work == "fit" else model.predict(x)
    assert time.monotonic() - fired[0] < 1


def scores(_=None):
    x, y = signal()
    return SimilarityForestClassifier(20, n_jobs=2, random_state=0).fit(x, y).decision_function(x)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_fit_fork_and_fit_again():
    expected = scores()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(scores).get(timeout=60), expected)
