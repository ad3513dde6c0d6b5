"""What all networks share: loading pretrained weights, batching, inference and quantization."""
