"""The models that predict each word's head or label, so that their disagreement can reveal errors."""
