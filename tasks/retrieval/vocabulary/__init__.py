"""Choose CASPER's vocabulary of concepts by greedy maximum coverage."""
