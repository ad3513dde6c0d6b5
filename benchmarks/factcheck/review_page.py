"""Time the opening of a review page of 10,000 verdicts, in Chromium with no network.

    python -m benchmarks.factcheck.review_page DATA

The built-in checker judges 100 of RAGTruth dev's responses. Each is listed 100 times, with its source made
distinct, so that the page holds 10,000 sources.
"""

import argparse
import shutil
import statistics
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

import silversmith
from benchmarks.factcheck.data import labelled
from benchmarks.harness import timed
from silversmith.tasks.factcheck.predict import result_rows
from silversmith.tasks.factcheck.review.page import ReviewPage
from silversmith.tasks.factcheck.review.rates import Tally

CHECKER, ROWS, COPIES = "factcheck@built-in", 100, 100


def page_text(data):
    rows = [row | {"id": 0} for row in labelled(data, "ragtruth_dev").rows[::8][:ROWS]]
    page, results, checked = ReviewPage(), [], result_rows(silversmith.load(CHECKER), rows)
    for copy in range(COPIES):
        for row, result in zip(rows, checked, strict=True):
            columns = {"task": row["group"], "day": f"2026-03-{1 + copy % 30:02}"}
            kept = {f"kept column {name}": value for name, value in columns.items()}
            results.append(result | columns | {"id": len(results)})
            page.add(row | kept | {"text": f"{row['text']} {len(results)}"}, results[-1])
    return page.html(CHECKER, 0.5, Tally(results, ["task", "day"]))


def seconds_to_open(browser, file):
    with browser.new_context(offline=True) as context:
        tab = context.new_page()
        return timed(lambda: (tab.goto(file.as_uri()), tab.wait_for_selector("#answer span")))[1]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        size = (file := Path(folder, "review.html")).write_text(page_text(parser.parse_args().data))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        median = statistics.median(seconds_to_open(browser, file) for _ in range(5))
    print(f"{size / 1e6:.0f} MB open in {median:.2f} s, the median of five")
