"""Benchmarks: whole processes, from the installed wheel, beside their peers. Run `make bench`."""
