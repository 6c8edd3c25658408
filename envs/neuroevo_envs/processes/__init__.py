"""Objects in processes of their own, and waits that Ctrl-C can end."""
