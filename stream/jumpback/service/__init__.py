"""Everything that talks to Kafka or Redis: the worker, the trainer, backfill and the client."""
