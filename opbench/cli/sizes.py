def sizes(text: str) -> list[int]:
    """The type of an `--n` option."""
    try:
        return [int(size) for size in text.split(",")]
    except ValueError:
        raise ValueError(f"{text!r} is not a list of whole numbers, like 20,50") from None
