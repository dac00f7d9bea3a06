"""The ways in beside TEAL's own language. Each builds a program, and hands it to the driver."""
