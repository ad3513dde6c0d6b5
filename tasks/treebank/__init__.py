"""Annotation error detection by cross-validation (Choi et al. 2020), with review and correction."""
