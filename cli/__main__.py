"""`python -m capstore.cli`."""

from capstore.cli.main import main

main()
