"""`silversmith serve`: an HTTP API for models and search indexes, and a web page on which to try them."""
