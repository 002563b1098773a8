"""Amounts of land, rounded alike in sentences, tables and figures."""


def rounded(weight: float, measure: str) -> str:
    decimals = 1 if measure == "hectares" and 0 < weight < 10 else 0
    return f"{weight:,.{decimals}f}"
