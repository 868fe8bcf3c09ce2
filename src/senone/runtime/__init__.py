"""This package sets up JAX's devices and process. Only the command line changes the process as a whole."""
