"""Split a response into sentences, and find what each sentence asserts."""
