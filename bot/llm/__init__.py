"""Language models: their providers, and the limits on what they may spend."""
