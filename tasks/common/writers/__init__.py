"""What is written to the user's files and folders, and the guard before it."""
