"""Combine the network's log-odds with lexical features into the probability that a claim is true."""
