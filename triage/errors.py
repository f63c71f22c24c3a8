class Conflict(Exception):
    """The request was sound, but someone or something else got there first."""
