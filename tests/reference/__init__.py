"""Slow, obvious versions of what the kernels do, and the random tables that they are compared on."""
