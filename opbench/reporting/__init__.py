"""Tables, statistics, figures and pages made from a stored run."""

from opbench.reporting.output import print_summary, write_report

__all__ = ["print_summary", "write_report"]
