"""Find the corpus's topics, and train the topic classifier and the keyphrase ranker."""
