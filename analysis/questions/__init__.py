"""Questions that are answered by playing many variants of a town."""
