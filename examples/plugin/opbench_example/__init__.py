"""Two opbench solvers to copy from: one in Python, and one that drives another program."""
