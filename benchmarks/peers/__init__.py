"""The same job in other stream processors. Each module is a program that runs in its own environment."""
