"""The name of a recipe and its overrides become checked settings."""

from senone.pipeline.recipe.jobs import compose_recipe

__all__ = ["compose_recipe"]
