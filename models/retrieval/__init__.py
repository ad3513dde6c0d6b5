"""CASPER: sparse vectors of tokens and concepts, and the index that searches them."""
