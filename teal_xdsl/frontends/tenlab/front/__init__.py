"""From the text of a program to the tenlab dialect."""
