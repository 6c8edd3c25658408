"""Showing things to people: windows, recordings and plots."""
