"""CMA-ES for real numbers, whole numbers and choices together, in float64 on the CPU."""
