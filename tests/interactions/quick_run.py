"""The settings of the small run that several files of tests share."""

from vicinal.interactions import Training

QUICK = Training(n_estimators=30, n_negatives=6000, folds=3)
OPTIONS = {"all_scores": True, "shard_size": 20_000}
