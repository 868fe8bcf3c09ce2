"""What can be done with a finished model: CNTK's `eval`, `cv` and `write`, and decoding again."""
