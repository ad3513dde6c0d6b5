"""FRIEREN (Do et al. 2025): mine training triplets from citations, titles and keyphrases."""
