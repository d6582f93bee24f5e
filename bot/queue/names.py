"""The names that dbos stores, on which all who share a database must agree."""

APPLICATION = "verdict"
# A job keeps its finished steps only under the version that ran them, and dbos's default changes
# with any edit. Raise this when a workflow's steps change in order, number or stored result.
VERSION = "1"

INTAKE = "intake"  # The workflow that takes in a delivery, and its queue.
TRIAGE = "triage"  # The workflow of a job.
GIVE_UP = "give_up"  # The workflow that tells an issue that its job has stopped.
