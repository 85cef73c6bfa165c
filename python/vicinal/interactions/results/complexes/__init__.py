"""From a ranking to complexes: ``links``, then ``grouping``, then ``finding`` and ``table``."""
