"""`jumpback trainer`. A jump-back's two ways: live_history → Redis, and coach → contest → registry."""
