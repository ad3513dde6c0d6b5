"""Parse and write treebank files: CoNLL-U and its relatives, entity tags and NIKL's JSON."""
