"""The built-in policies. Each is written, and compiled, exactly as a user's own would be."""
