"""The run-time support. It is generated IR, and a program gets only the routines that it can reach."""
