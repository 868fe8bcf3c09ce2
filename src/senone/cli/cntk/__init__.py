"""`senone cntk` translates a CNTK experiment into senone's settings."""
