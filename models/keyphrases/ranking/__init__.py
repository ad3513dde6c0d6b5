"""Score a document's candidate phrases, and select its keyphrases."""
