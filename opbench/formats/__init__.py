"""Reading and writing instances."""
