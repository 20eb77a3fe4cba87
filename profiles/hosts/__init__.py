"""What each coding host reads, and where."""
