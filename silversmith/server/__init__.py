"""`silversmith serve`: models and indexes behind one HTTP API, with a page to try them."""
