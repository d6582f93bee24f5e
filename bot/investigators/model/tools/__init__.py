"""The model's tools. Their docstrings are what the model is told.

Each module has one class, which lists its tools in `tools`. To add a group, write such a class and
name it where `ModelInvestigator` makes the others.
"""
