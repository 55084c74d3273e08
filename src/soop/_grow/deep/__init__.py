"""Deep trees: one tree on each thread, depth first, looking at a few columns in each node."""
