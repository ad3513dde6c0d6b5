"""Learn keyphrases from topics: label documents, fit INSPECT, and measure it."""
