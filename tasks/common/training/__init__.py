"""Helpers for training a network: fixing a pretrained model's revision, and starting the training loop."""
