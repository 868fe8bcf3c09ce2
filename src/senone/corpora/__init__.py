"""This package turns a corpus folder into checked train, dev and test splits."""
