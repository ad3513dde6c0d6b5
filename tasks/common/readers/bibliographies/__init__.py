"""Parsers for bibliographies (BibTeX, RIS, PubMed, Web of Science), and detection of their format."""
