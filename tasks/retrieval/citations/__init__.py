"""Extract the citations of a corpus, and write them into its index."""
