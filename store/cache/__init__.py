"""The binary cache: static files that any folder, web server or bucket can hold."""
