"""Trees, addresses, objects, roots, and the places that bytes come from."""
