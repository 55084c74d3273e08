"""The report: one HTML file that tells a person who writes no code how good a model is, and why."""
