"""The mechanics of the schedule steps. The planner, elsewhere, picks them."""
