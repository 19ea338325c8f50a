"""The workloads. `catalogue` lists them; each takes its size and yields its rows."""
