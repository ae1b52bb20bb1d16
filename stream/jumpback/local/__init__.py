"""Throwaway servers on loopback, for the demo, development, tests and benchmarks. Never for real data."""
