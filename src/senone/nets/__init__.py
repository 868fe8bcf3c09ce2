"""This package has Flax NNX networks and their losses."""
