"""Tables, statistics, figures and pages made from a stored run."""

from opbench.reporting.output import write_report

__all__ = ["write_report"]
