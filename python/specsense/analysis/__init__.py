"""From records to figures: duty cycles, totals, periods and events."""
