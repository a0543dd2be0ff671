"""What every learned model shares: solvers, the fit loop, saving, and knowing its own training rows."""
