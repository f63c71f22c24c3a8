from datetime import timedelta


def storable(text: str | None) -> str:
    """Text from a file, less the NULs and lone surrogates that a database refuses."""
    return (text or "").replace("\0", "").encode(errors="replace").decode().strip()


def summary(texts: list[str], separator: str = " ", most: int = 20) -> str:
    rest = [f"(and {len(texts) - most:,} more)"] if len(texts) > most else []
    return separator.join(texts[:most] + rest)


def duration(time: timedelta) -> str:
    """For statistics, which need more precision than a list does: 12 s, 5 min, 1.5 h, 2.3 days."""
    seconds = time.total_seconds()
    if seconds < 90:
        return f"{seconds:.2g} s"
    if seconds < 3600:
        return f"{seconds / 60:.2g} min"
    return f"{seconds / 3600:.2g} h" if time.days < 2 else f"{round(seconds / 86400, 1):g} days"
