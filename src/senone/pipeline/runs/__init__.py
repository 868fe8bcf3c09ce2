"""A run on disk: its folder, its identity and its results."""
