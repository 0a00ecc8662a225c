"""Tables, statistics, figures and pages made from a stored run."""
