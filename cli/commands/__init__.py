"""One module per group of commands, each loaded only when it is run."""
