"""Tables that are computed from one result."""
