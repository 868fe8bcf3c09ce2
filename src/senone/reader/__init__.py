"""This is CNTK's HTK reader, which leads from a reader block to minibatches."""
