"""The command `causes`, and the tables that show what it found."""
