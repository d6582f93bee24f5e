"""Runs a proposed test, records the evidence, and decides the verdict."""
