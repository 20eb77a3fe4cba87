"""Every file format, and the error types."""
