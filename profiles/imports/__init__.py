"""`capstore import`: one reader per foreign format."""
