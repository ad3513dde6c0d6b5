"""Split an LLM's response into sentences, and find the part of each that needs a fact check."""
