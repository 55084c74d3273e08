"""Shallow trees: a team of threads on one tree, best leaf first, from histograms of every column."""
