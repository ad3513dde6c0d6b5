"""From verdicts to labels: failure rates, the review page, and the nightly monitoring of logs."""
