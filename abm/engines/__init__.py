"""Two engines that give the same ledgers: `events` is the definition, `compiled` the fast one."""
