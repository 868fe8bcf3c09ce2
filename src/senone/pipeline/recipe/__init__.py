"""The name of a recipe and its overrides become checked settings."""

from senone.pipeline.recipe.jobs import compose_recipe, compose_training
from senone.pipeline.recipe.overrides import parse_keys

__all__ = ["compose_recipe", "compose_training", "parse_keys"]
