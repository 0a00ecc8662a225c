"""Other projects' solvers, each in its best configuration."""
