"""Losses for boosting."""
