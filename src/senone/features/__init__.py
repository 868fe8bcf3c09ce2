"""Front ends turn samples into feature vectors."""
