"""What every stage agrees on, in plain Python: dtypes, formats, operators, terms and signatures."""
