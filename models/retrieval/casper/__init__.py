"""CASPER (Do et al. 2025): a sparse encoder over tokens and scientific concepts."""
