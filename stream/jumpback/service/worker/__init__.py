"""`jumpback worker`. An event's way: agent → feed → partition (→ core) → outbox and store."""
