"""The encoders' common interface, and the dense encoders."""
