"""Stages, as plain functions over shards, and the one training path."""
