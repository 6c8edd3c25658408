"""Pictures beside a replay, of what its policy sees and does."""
