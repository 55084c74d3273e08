"""The largest inputs that soop takes."""

LIMITS = {"rows": 500_000_000, "columns": 1_000_000, "levels": 50_000_000, "classes": 100_000}


def check_limit(what: str, count: int, owner: str) -> None:
    if count > LIMITS[what]:
        raise ValueError(f"{owner} has {count:,} {what}, past soop's limit of {LIMITS[what]:,} {what}. Use fewer.")
