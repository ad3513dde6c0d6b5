"""The local services that `silversmith up` starts."""
