"""soop beside its peers: time, test error and peak memory, in one run."""
