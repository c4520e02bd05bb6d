"""From records to a survey: events, statistics and the report."""
