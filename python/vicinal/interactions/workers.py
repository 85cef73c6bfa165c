"""The search space in shards, and the two ways to work through them: here, or on Dask."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from vicinal.errors import InputError
from vicinal.interactions.cluster import open_client, run_on_cluster
from vicinal.interactions.pairs import Keys, OrderedPairs
from vicinal.runtime import report_progress, side_by_side, thread_count

SHARD_SIZE = 2_000_000
MAX_SHARDS = 1_000_000
_BLOCK_CELLS = 4_000_000

type Work[R] = Callable[[range, int | None], R]
"""Takes the positions of a shard and a number of threads."""


def split(size: int, shard_size: int) -> list[range]:
    """Consecutive positions, ``shard_size`` at a time."""
    return [range(start, min(size, start + shard_size)) for start in range(0, size, shard_size)]


def block_size(n_attributes: int) -> int:
    """How many pairs have their attributes in memory at once."""
    return max(1000, min(500_000, _BLOCK_CELLS // n_attributes))


def map_blocks[R](
    work: Callable[[Keys], R],
    space: OrderedPairs,
    shard: range,
    n_attributes: int,
    n_jobs: int | None,
) -> list[R]:
    """Do ``work`` on the pairs of a shard, a block at a time."""

    def on_block(block: range) -> R:
        return work(space.block(shard.start + block.start, shard.start + block.stop))

    return list(side_by_side(on_block, split(len(shard), block_size(n_attributes)), n_jobs))


@dataclass(frozen=True)
class Workers:
    """Runs shards on this machine's threads or, with a client, on a Dask cluster.

    Results depend on neither this choice nor ``shard_size``.
    """

    n_jobs: int | None = -1
    shard_size: int = SHARD_SIZE
    client: Any = None

    def shards_of(self, space: OrderedPairs) -> list[range]:
        """The units of work that cover ``space``."""
        if space.size > MAX_SHARDS * self.shard_size:
            raise InputError(
                f"{space.size:,} pairs make over {MAX_SHARDS:,} shards of {self.shard_size:,}; "
                "raise the shard size"
            )
        return split(space.size, self.shard_size)

    def run[R](
        self, work: Work[R], shards: Sequence[range], stage: str
    ) -> Iterator[tuple[range, R]]:
        """Yield each shard with its result, in the order in which they end."""
        report_progress(stage, 0, len(shards))
        at_once = min(thread_count(self.n_jobs), 2)  # one fills the other's serial stretches
        here = side_by_side(lambda shard: (shard, work(shard, self.n_jobs)), shards, at_once)
        results = run_on_cluster(self.client, work, shards) if self.client else here
        for done, result in enumerate(results, start=1):
            yield result
            report_progress(stage, done, len(shards))


@contextmanager
def connect(scheduler: str | None, n_jobs: int | None, shard_size: int) -> Iterator[Workers]:
    """The workers of the Dask scheduler at an address or, without one, this machine."""
    if shard_size < 1:
        raise InputError(f"a shard holds at least one pair, not {shard_size}")
    if scheduler is None:
        yield Workers(n_jobs, shard_size)
        return
    with open_client(scheduler) as client:
        yield Workers(n_jobs, shard_size, client)
