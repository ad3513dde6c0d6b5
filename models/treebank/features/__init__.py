"""The features from which the models predict a word's head, dependency label or tag."""
