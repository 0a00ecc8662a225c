"""Training: imitation of a teacher for the pointer, and sibling returns for the Q-function."""
