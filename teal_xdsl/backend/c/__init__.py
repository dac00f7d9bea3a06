"""The C and C++ header of a compiled function."""
