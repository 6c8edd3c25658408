"""What every game and env builds on: errors, settings, states and the forms of spaces."""
