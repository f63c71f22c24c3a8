def storable(text: str | None) -> str:
    """Text from a file, less the NULs and lone surrogates that a database refuses."""
    return (text or "").replace("\0", "").encode(errors="replace").decode().strip()


def summary(texts: list[str], separator: str = " ", most: int = 20) -> str:
    rest = [f"(and {len(texts) - most:,} more)"] if len(texts) > most else []
    return separator.join(texts[:most] + rest)
