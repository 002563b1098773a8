"""Inspection budgets, visit plans and what the visits found."""
