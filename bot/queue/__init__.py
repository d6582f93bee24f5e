"""The durable queue: how dbos is wired, and who may run which job."""
