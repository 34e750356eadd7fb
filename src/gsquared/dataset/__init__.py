"""The variables of a job, and what is known of their rows."""
