"""The features that studies/self-play.md describes, on a dict from (column, row) to a seat.

The reference for the rules themselves is PettingZoo's `connect_four_v3`.
"""

from itertools import product

CELLS = list(product(range(7), range(6)))
LINES = [
    line
    for (x, y), (dx, dy) in product(CELLS, ((0, 1), (1, 0), (1, 1), (1, -1)))
    for line in [[(x + i * dx, y + i * dy) for i in range(4)]]
    if line[3] in CELLS
]


def open_cells(board):
    return {(x, y) for x, y in CELLS if (x, y) not in board and (y == 0 or (x, y - 1) in board)}


def holding(board, seat, count):
    """The lines with so many discs of a seat, and none of the other's."""
    return [
        line
        for line in LINES
        for discs in [[board[cell] for cell in line if cell in board]]
        if discs == [seat] * count
    ]


def threats(board, seat):
    return {cell for line in holding(board, seat, 3) for cell in line if cell not in board}


def over(cells):
    return {(x, higher) for x, y in cells for higher in range(y + 1, 6)}


def safe_cells(board, seat):
    dangers = threats(board, 1 - seat)
    return [c for c in open_cells(board) if not dangers & open_cells(board | {c: seat})]


def rows_of(seat):
    return {(x, y) for x, y in CELLS if y % 2 == seat}


def of_player(board, seat):
    ours, theirs = threats(board, seat), threats(board, 1 - seat)
    waiting, covered = ours - open_cells(board), over(theirs)
    groups = (
        (waiting - covered) & rows_of(seat),
        waiting - covered - rows_of(seat),
        waiting & covered,
    )
    likely = {c for c in CELLS if board.get(c, seat if c in rows_of(seat) - covered else 2) == seat}
    lying = [[li for li in holding(board, seat, n) if li[0][0] != li[1][0]] for n in range(5)]
    likely_lines = [[line for line in lines if set(line) <= likely] for lines in lying]
    return [
        *(len({x for x, _ in cells}) / 2 for cells in groups),
        any((x, y + 1) in ours for x, y in ours - covered - theirs),
        len(lying[1]) / 8,
        len(lying[2]) / 6,
        (len(holding(board, seat, 2)) - len(lying[2])) / 2,
        len(likely_lines[2]) / 4,
        sum(map(len, likely_lines)) / 6,
        any(likely_lines),
    ]


def features(before, seat, column):
    cell = next((each for each in open_cells(before) if each[0] == column), None)
    if cell is None:
        return [0] * 34
    board, rival = before | {cell: seat}, 1 - seat
    ours, theirs = threats(board, seat), threats(board, rival)
    replies = [board | {reply: rival} for reply in safe_cells(board, rival)]
    new = {c for each in replies for c in threats(each, rival) - open_cells(each)}
    new -= theirs | over(ours)
    poisoned = ours | theirs | {(x, y - 1) for x, y in ours | theirs}
    return [
        bool(holding(board, seat, 4)),
        bool(ours & open_cells(board)),
        seat == 0,
        abs(column - 3) / 3,
        cell[1] / 5,
        cell in rows_of(seat),
        len(before) / 42,
        bool(theirs & open_cells(board)),
        len(board) < 42 and not replies,
        len(replies) / 7,
        any(len(each) < 42 and not safe_cells(each, seat) for each in replies),
        len(new & rows_of(rival)) / 4,
        len(new - rows_of(rival)) / 4,
        len(set(CELLS) - set(board) - poisoned - over(poisoned)) % 2,
        *of_player(board, seat),
        *of_player(board, rival),
    ]
