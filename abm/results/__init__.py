"""Tables, and the folders that hold them."""
