"""What a step needs to train a network: a pinned pretrained model, and the training loop's set-up."""
