"""Results over all of an episode's steps, such as `mean(info.x_velocity)`, on every engine."""
