"""Parse numbers, units, dates and versions, and compare them by value."""
