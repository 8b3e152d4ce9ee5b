"""How a method reads a cell: a figure of its steps, and a table of its features."""
