"""Sealed environments: a project is installed once for each set of inputs, and then only read."""
