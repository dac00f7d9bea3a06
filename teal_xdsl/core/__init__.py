"""What every stage agrees on, in plain Python: dtypes, formats, operators, terms, steps and targets."""
