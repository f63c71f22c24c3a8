def storable(text: str | None) -> str:
    """Text from a file, less the NULs and lone surrogates that a database refuses."""
    return (text or "").replace("\0", "").encode(errors="replace").decode().strip()
