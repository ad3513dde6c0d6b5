"""INSPECT (Joshi et al. 2023): a topic classifier that explains its predictions by phrases."""
