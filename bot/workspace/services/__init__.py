"""The servers, variables and migrations that a project's tests need.

`needs_of` reads them from a commit, and runs nothing. `providing` puts them in a checkout.
"""
