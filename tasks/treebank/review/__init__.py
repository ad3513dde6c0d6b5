"""Human review of an audit: the HTML page, the decisions that it exports, and applying them to files."""
