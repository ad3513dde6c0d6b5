"""The interface that all retrieval encoders share, and the dense encoders. CASPER is in `casper/`."""
