"""`export --out page.html`: one file that shows an agent, and needs no network."""
