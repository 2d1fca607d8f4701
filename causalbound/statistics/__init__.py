"""What is built on a query's plan: fit, estimates, sweeps, posteriors and condition numbers."""
