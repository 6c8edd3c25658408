"""What a world needs beyond its game, such as a way of evolving that is its own."""
