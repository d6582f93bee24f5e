"""Webhook payloads in, typed requests out."""
