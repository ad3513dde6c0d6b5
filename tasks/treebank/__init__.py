"""Find the errors of a treebank by cross-validation, review them, and write the fixes back."""
