"""Checks that a user's own policies and arms keep the model's rules. Built-in ones skip them.

code        what a function's bytecode names
reach       all the state that some code can reach, to be compared and put back
randomness  random numbers that do not come from `rng`
watched     a town that notes what its policies do
isolation   state that passes between agents, replications or draws
draws       arms whose draws do not have their means
hidden      policies that go by rewards which they are not shown
slips       misspelt parts of a policy
wiring      scenarios that are legal, but probably not what was meant
"""
