"""Places that trees are fetched from."""
