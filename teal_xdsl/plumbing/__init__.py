"""What any program needs and no part of TEAL owns: files, text, the stack and the environment."""
