"""Text processing for search: analysers, passages, concepts and DOIs."""
