"""The entity builder: a draft, the form that edits it, and the window around both."""
