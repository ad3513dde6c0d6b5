"""The Prometheus metrics that `/metrics` reports, in addition to the process's memory and CPU time."""

from prometheus_client import Counter, Gauge, Histogram

_SERVED = ["kind", "name"]

REQUESTS = Counter("silversmith_requests", "Requests that were answered.", ["route", "status"])
SECONDS = Histogram("silversmith_request_seconds", "From a request's start to its reply.", ["route"])
QUEUED = Gauge("silversmith_queued_requests", "Requests that wait for a batch.", _SERVED)
BATCH_ITEMS = Histogram(
    "silversmith_batch_items", "Items in a batch.", _SERVED, buckets=[2**n for n in range(9)]
)
VERSION = Gauge("silversmith_version", "1 for the version that is being served.", [*_SERVED, "version"])
FAILED_LOADS = Counter("silversmith_failed_loads", "Times that a version could not be loaded.", ["name"])
