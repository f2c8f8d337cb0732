"""Trusting and understanding a campaign: cross-validation, explanations, formulas, replays and the report."""
