"""`aspectmill run`: stage, plan, mine, commit."""

import logging

# As it loads, Beam warns that BigQuery's client is missing. The job has no use for it.
logging.getLogger().addFilter(lambda record: "apitools not found" not in str(record.msg))
