"""The page of `freeriding explore`, on which a town is drawn, edited and run."""
