"""From the name of a recipe and its overrides to checked settings."""
