"""The tables and their runs, as pictures and in words."""
