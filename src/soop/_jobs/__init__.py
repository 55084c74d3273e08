"""Whole jobs, from a table or a file to a model, a report, scores or predictions. Each command is one of them."""
