"""Files of reviews, as people export them, read into records."""
