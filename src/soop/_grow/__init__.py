"""Growing trees from per-row statistics."""
