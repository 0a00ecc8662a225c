"""Plans, worker processes and the store."""
