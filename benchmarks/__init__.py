"""Jumpback beside its peers, on real servers. README.md gives the method."""
