"""Columns of a log, or fields of a request, to ids; and what was known of the user at the time."""
