"""The compiled parts of the branch-and-cut: its rows, its safe bound and its separation."""
