"""The stages that turn a corpus into the data sets that a model learns from and is scored on."""
