"""The models of a word's head or label: XGBoost, a feature tagger, and a neural parser or tagger."""
