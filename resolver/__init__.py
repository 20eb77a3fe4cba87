"""From what a manifest asks for to what a lock pins."""
