"""The errors of a shuffle."""

from silversmith.infra.engine.receipts import as_failure
from silversmith.infra.engine.shuffle import disk_fault


def test_a_write_that_fails_at_a_shuffles_end_gives_its_cause():
    error = RuntimeError("P2P 1f failed during barrier phase")
    assert disk_fault(error) is None
    cause = Exception(repr(OSError(28, "No space left on device")))
    error.__cause__ = RuntimeError(f"Unexpected error encountered during P2P barrier: {cause!r}")
    assert "No space left on device. Check the place" in str(as_failure(disk_fault(error), "The join stage"))
