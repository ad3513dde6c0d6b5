"""Search encoders, both dense and CASPER's sparse ones, and the index that searches their vectors."""
