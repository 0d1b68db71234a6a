"""Looking into users' own objects and code: copying, fingerprinting and snapshots."""
