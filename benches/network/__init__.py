"""Gaussian network inference beside its peers. See peers.py for how R is found.

Defaults were chosen on the seeds 0 to 3; everything here is drawn from the seeds 100 and up.
"""

from functools import partial

from benches.network import accuracy, real, scale
from benches.tutorials import picture

SECTIONS = {
    "real": real.real,
    "regulators": real.regulators,
    "nuisances": real.nuisances,
    "recurrence": real.recurrence,
    "small": accuracy.small,
    "medium": accuracy.medium,
    "dream4": accuracy.dream4,
    "noise": accuracy.noise,
    "calibration": accuracy.calibration,
    "large": scale.large,
    "fit": scale.fit,
    "gasch": scale.gasch,
    "methods": scale.methods,
    "sizes": scale.sizes,
    "shapes": scale.shapes,
    "python": scale.plain_python,
    "picture": partial(
        picture,
        "network",
        "network/report.html",
        "[data-short=Network] .columns",
        "Five hubs beside plain correlations",
    ),
}
