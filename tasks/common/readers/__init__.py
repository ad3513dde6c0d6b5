"""The one reader: from paths, globs and URLs to records, and from records to shards."""
