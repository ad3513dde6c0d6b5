"""Read sources and responses, and synthesise labelled claims from them."""
