"""An inspection season: budget, review, plan and outcomes."""
