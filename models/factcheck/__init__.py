"""The fact checker: evidence selection, encoding, the network and the predictor."""
