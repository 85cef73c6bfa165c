"""Maps and modules against their peers, and against plain Python."""

from functools import partial

from benches.map import accuracy, modules, peers, sizes
from benches.tutorials import picture

SECTIONS = {
    "modules": modules.compare,
    "modules-speed": modules.speed,
    "stability": modules.stability,
    "distances-small": partial(peers.distances, ["Gasch", "Spellman", "Tu", "Brauer"], top=1352),
    "distances": partial(peers.distances, ["Gasch", "Tu"]),
    "neighbors": peers.neighbors,
    "large": peers.large,
    "million": sizes.million,
    "forest": sizes.by_forest,
    "sizes": sizes.sizes,
    "methods": sizes.methods,
    "python": sizes.plain_python,
    "planted": accuracy.planted,
    "noise": accuracy.noise,
    "jamming": accuracy.jamming,
    "picture": partial(picture, "map", "modules/map.html", "#the-map", "A map with four modules"),
}
