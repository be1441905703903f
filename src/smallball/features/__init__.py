"""Feature maps under which a norm on functions becomes a norm on coefficients."""
