"""What a user describes, and the same prepared as arrays for the engines."""
