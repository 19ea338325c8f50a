"""The options, threads and progress of a call into the core."""
