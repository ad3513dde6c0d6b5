"""INSPECT (Joshi et al. 2023): keyphrases are the phrases that explain a topic classifier's predictions."""
