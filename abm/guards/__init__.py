"""Checks that a user's own policies and arms keep the model's rules. Built-in ones skip them.

randomness  random numbers that do not come from `rng`
watched     a town that notes what its policies do
isolation   state that passes between agents, replications or draws
draws       arms whose draws do not have their means
hidden      policies that go by rewards which they are not shown
"""
