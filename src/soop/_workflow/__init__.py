"""From a fitted model to an account of it that a person can trust: scores, columns and cautions."""
