"""The order in which participants meet the conditions."""


def sequences(count: int) -> list[list[int]]:
    """A Williams design: each number is in each place, and follows each other one, equally often.

    It has `count` rows, or twice as many if that is odd.
    """
    first = [(place + 1) // 2 if place % 2 else -(place // 2) for place in range(count)]
    rows = [[(number + shift) % count for number in first] for shift in range(count)]
    return rows + [row[::-1] for row in rows] if count % 2 and count > 1 else rows
