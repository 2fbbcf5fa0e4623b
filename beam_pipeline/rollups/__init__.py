"""Roll-ups: the tables that answer an analyst's questions, each defined by a file in `sql`."""
