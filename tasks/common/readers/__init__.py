"""Read the user's inputs: from paths, globs and URLs to records, and from records to shards.

An input passes through the modules in this order:

1. `discovery` lists its files, by the tables in `extensions`.
2. `opening` gives a file's bytes, `compression` decompresses them, and `decoding` turns them into text.
3. `formats.detection` chooses a parser in `formats` or `bibliographies`, which yields raw records.
4. `records` takes from each raw record the `columns` that the pipeline's `request` asks for.
5. `ingest` is the step that does all this on the workers, and writes the records as shards.
"""
