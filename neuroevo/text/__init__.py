"""Text for people: wording, tables, and commands to paste."""
