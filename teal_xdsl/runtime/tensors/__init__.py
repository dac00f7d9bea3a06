"""The arrays that hold a tensor, and what can be done with them without compiling."""
