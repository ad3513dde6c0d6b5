"""The keyphrase extractor's parts: a finder of candidate phrases, a topic classifier, and a ranker."""
