"""The durable queue and the work it runs."""
