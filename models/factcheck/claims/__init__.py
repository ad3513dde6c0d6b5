"""Split a response into sentences, and find what each of them claims."""
