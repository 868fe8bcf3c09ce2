"""What a network learns by: each criterion's loss, error count and checks, and how its output is decoded."""
