"""Explanations and diagnostics of fitted models, by your own column and level names."""
