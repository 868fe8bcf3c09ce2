"""Every other package shares these nouns and this plumbing."""
