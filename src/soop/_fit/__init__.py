"""Fitting loops that turn a table and a target into a model."""
