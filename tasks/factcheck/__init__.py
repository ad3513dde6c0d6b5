"""FactCC: synthesise claims from articles, train a checker on them, and measure it."""
