"""Small runs of each kind, as each checkpoint format wrote them. They are never changed.

`python -m tests.released` adds those that the present format lacks.
"""
