"""TEAL: a tensor algebra compiler."""
