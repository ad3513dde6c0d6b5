"""Write results to the user's files and folders, without overwriting inputs or the user's own work."""
