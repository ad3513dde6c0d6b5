"""The steps that find topics, train a topic classifier and a keyphrase ranker, and evaluate them."""
