"""The treebank auditor, which finds annotation errors: file formats, features, detectors and scoring."""
