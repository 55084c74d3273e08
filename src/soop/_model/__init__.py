"""The one tree representation, and prediction from it."""
