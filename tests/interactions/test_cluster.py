"""A cluster that cannot give the right result says why. All of it runs on loopback."""

import threading
import time
from functools import partial

import pytest

from vicinal import InputError
from vicinal.interactions import cluster
from vicinal.interactions.workers import Workers, connect

distributed = pytest.importorskip("distributed")
SHARDS = [range(start, start + 2) for start in (0, 2, 4)]
WORK = partial(sum)  # of a shard's positions and the number of threads


@pytest.fixture
def local(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "_LOOK_SECONDS", 0.05)
    impatient = pytest.importorskip("dask").config.set({"distributed.comm.timeouts.connect": "1s"})
    with (
        impatient,
        distributed.LocalCluster(
            n_workers=1,
            threads_per_worker=1,
            processes=False,
            protocol="tcp",
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            local_directory=tmp_path,
            silence_logs=50,
        ) as started,
    ):
        yield started


def run(workers: Workers, work=WORK):
    return sorted(result for _, result in workers.run(work, SHARDS, "stage"))


class Unimportable:
    def __reduce__(self):
        return __import__, ("a_package_that_is_not_there",)


def test_a_worker_with_another_release_or_without_a_package_is_refused(local, monkeypatch):
    with connect(local.scheduler_address, 1, 2) as workers:
        assert run(workers) == [2, 6, 10]
        with pytest.raises(InputError, match=r"lacks a package .*not_there.*install vicinal"):
            run(workers, Unimportable())
        asking_for_another = cluster._task("0.0.1")
        monkeypatch.setattr(cluster, "_task", lambda _: asking_for_another)
        with pytest.raises(InputError, match=r"the worker at tcp.* has vicinal \d.*every worker"):
            run(workers)


def test_the_loss_of_every_worker_is_said_and_ends_the_run(local, monkeypatch):
    monkeypatch.setattr(cluster, "_PATIENCE_SECONDS", 0.5)
    with connect(local.scheduler_address, 1, 2) as workers:
        busy = workers.client.submit(time.sleep, 1, priority=9)  # so that no shard ends
        threading.Timer(0.4, local.scale, [0]).start()
        with (
            pytest.warns(UserWarning, match="no workers; start some"),
            pytest.raises(InputError, match=r"no workers.*resumes"),
        ):
            run(workers)
        busy.release()


def test_a_scheduler_that_dies_is_named(local):
    with connect(local.scheduler_address, 1, 2) as workers:
        local.sync(local.workers[0].close)
        threading.Timer(0.3, local.sync, [local.scheduler.close]).start()
        with (
            pytest.warns(UserWarning, match="no workers"),
            pytest.raises(InputError, match=r"scheduler at tcp.* start it again"),
        ):
            run(workers)
