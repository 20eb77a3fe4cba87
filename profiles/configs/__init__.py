"""Edits of other programs' files that keep every byte but ours."""
