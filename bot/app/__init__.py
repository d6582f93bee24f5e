"""What a GitHub event leads to, as durable workflows."""
