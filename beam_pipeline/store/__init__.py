"""The output folder: its tables, and how they change safely."""
