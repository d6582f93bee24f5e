"""An install has a network of its own, whose only way out is a proxy in the worker."""
