"""This package has the one training loop, its checkpoints and its stored models."""
