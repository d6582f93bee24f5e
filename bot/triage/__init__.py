"""The pipeline: an issue and a repository in, a report out."""
