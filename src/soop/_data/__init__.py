"""From a user's table, target and weights to arrays and bins."""
