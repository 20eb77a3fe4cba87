"""From a lock to a generation that hosts can see."""
