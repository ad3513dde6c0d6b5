"""Turn the detectors' probabilities into an error score and a suggested fix for each word."""
