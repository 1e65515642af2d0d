"""The figures and report.html."""
