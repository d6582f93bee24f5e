"""The names that dbos stores, on which all who share a database must agree."""

APPLICATION = "verdict"
# A job keeps its finished steps only under the version that ran them, and dbos's default changes
# with any edit. Raise this when a step changes its name, or what it returns.
VERSION = "2"

INTAKE = "intake"  # The workflow that takes in a delivery, and its queue.
TRIAGE = "triage"  # The workflow of one run of a job, and its queue.

LIVE = ["DELAYED", "ENQUEUED", "PENDING"]  # The statuses of a workflow that has not ended.
