"""The criteria say what a network learns from each output stream. Importing one does not load JAX."""
