"""The devices and the process that JAX runs in. Only the command line changes the process as a whole."""
