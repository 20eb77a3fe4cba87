"""Execution contracts: the few capabilities that one task gets, and the bounds that they run in."""
