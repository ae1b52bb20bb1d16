"""Networks, baselines, training, evaluation and shortcuts. Knows no Kafka, Redis or log files."""
