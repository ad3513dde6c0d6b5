"""The steps of the keyphrases pipeline: find topics, train INSPECT's network and a ranker, and evaluate."""
