"""The report: one HTML page of findings, each of which leads to quotes."""
