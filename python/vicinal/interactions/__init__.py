"""From raw evidence to a ranked interactome."""
