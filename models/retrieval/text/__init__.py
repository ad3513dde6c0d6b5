"""Text processing for search: the analyser, passages, concepts and DOIs."""
