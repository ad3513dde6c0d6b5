"""Run the examples in docstrings."""

import doctest
import io


def run_examples(*documented):
    """Each function or class must have an example, and its members' examples run too."""
    finder = doctest.DocTestFinder()
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for public in documented:
        tests = [test for test in finder.find(public, globs={}) if test.examples]
        assert tests, f"{public} has no example"
        for test in tests:
            report = io.StringIO()
            assert not runner.run(test, out=report.write).failed, report.getvalue()
