"""Scoring the search space shard by shard, each saved as it ends, so that a run can resume."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from vicinal.errors import InputError
from vicinal.interactions.learning.model import CrossFitModel
from vicinal.interactions.results.ranking import ScoredPairs, ShardResult, ShardScorer
from vicinal.interactions.results.stored import RECORDS
from vicinal.interactions.study.data import PreparedStudy
from vicinal.interactions.workers import Workers
from vicinal.io.atomic import replacing
from vicinal.io.output import write_table
from vicinal.io.records import pack, unpack
from vicinal.workflows.folders import OutputFolder, describe_file
from vicinal.workflows.predict.folder import fingerprint_of


class Checkpoints:
    """The shards of one folder. ``fingerprint`` covers everything that a shard depends on."""

    def __init__(
        self, folder: OutputFolder, study: PreparedStudy, model: CrossFitModel, fingerprint: str
    ) -> None:
        self.folder, self.study, self.model = folder, study, model
        self.work = folder.work / "shards" / fingerprint[:16]
        self.n_resumed = 0

    def run(self, scorer: ShardScorer, workers: Workers) -> tuple[ScoredPairs, ScoredPairs]:
        """The pairs at or above the scorer's floor, and each protein's best partners."""
        tops: list[ScoredPairs] = []
        partners: list[ScoredPairs] = []
        for result in self._results(scorer, workers):
            tops.append(result.top)
            merged = ScoredPairs.merge([*partners, result.partners])
            partners = [merged.among_best(len(self.study.proteins), scorer.n_partners)]
        return ScoredPairs.merge(tops), partners[0]

    def _results(self, scorer: ShardScorer, workers: Workers) -> Iterator[ShardResult]:
        if not self.work.exists():
            for stale in (self.work.parent, self.folder.drafts / "scores"):
                shutil.rmtree(stale, ignore_errors=True)
        pending = []
        for shard in workers.shards_of(self.study.space):
            if saved := self._saved(shard, scorer.keeps_all):
                self.n_resumed += 1
                yield saved
            else:
                pending.append(shard)
        for shard, result in workers.run(scorer, pending, "Scoring pairs"):
            if result.scores is not None:
                pairs = self.study.proteins.frame(self.study.space.block(shard.start, shard.stop))
                table = pairs.select("protein_a", "protein_b").with_columns(
                    score=result.scores, probability=self.model.probability(result.scores)
                )
                write_table(table, self._scores_file(shard))
            packed = pack(replace(result, scores=None), RECORDS)
            seal = self._seal(shard, packed, scorer.keeps_all)
            for path, content in (
                (self._seal_file(shard), seal),
                (self._shard_file(shard), packed),
            ):
                with replacing(path) as scratch:
                    scratch.write_bytes(content)
            yield result

    def _saved(self, shard: range, has_scores: bool) -> ShardResult | None:
        try:
            seal = self._seal(shard, self._shard_file(shard).read_bytes(), has_scores)
            is_whole = seal == self._seal_file(shard).read_bytes()
            return unpack(self._shard_file(shard), RECORDS) if is_whole else None
        except InputError, FileNotFoundError:
            return None

    def _seal(self, shard: range, packed: bytes, has_scores: bool) -> bytes:
        """A hash of a shard's result, and of its file of scores as that is now."""
        scores = describe_file(self._scores_file(shard)).get("sha256") if has_scores else None
        return fingerprint_of(packed, scores).encode()

    def _seal_file(self, shard: range) -> Path:
        return self.work / f"{shard.start}.sha256"

    def _shard_file(self, shard: range) -> Path:
        return self.work / f"{shard.start}.safetensors"

    def _scores_file(self, shard: range) -> Path:
        return self.folder.file(f"scores/part-{shard.start:012}.parquet")
