"""Finding, making and running the machine code for operands that are packed already."""
