"""The models that predict each word's head or label. An annotation that they contradict may be wrong."""
