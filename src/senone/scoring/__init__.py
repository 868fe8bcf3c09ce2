"""Error rates come from this package's alignment, folding protocols and reports."""
