"""Trained systems: how each kind is fitted, their stored form, and their use on new audio."""
