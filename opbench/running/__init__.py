"""Planning a run, solving its cells in isolation and storing the results."""
