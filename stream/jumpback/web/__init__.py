"""What people see: the gateway with its browser client and reader page, and the instructor's report."""
