"""The instructor's report: where a class goes back to, with no student named."""
