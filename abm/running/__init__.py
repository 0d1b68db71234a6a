"""Playing one town or many: the choice of engine, the workers, progress and resuming."""
