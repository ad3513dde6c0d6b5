"""Text processing for search: stemming, splitting into passages, matching keyphrases, normalising DOIs."""
