"""What to change in a town: who should explore, and which edges to add or to cut."""
