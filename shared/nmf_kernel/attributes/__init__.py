"""Reading node attributes: a common scale, the part that links confirm, and what marks a group."""
