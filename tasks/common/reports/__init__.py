"""Reports, as pages and in the terminal."""
