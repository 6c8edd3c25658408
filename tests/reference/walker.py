"""The grid walker as anyone would first write it. It shares no code with the compiled game."""

MOVES = [(-1, 0), (0, 1), (1, 0), (0, -1)]
NEIGHBOURS = [(-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1)]


class Walker:
    """`uniform` gives numbers in [0, 1). With `Stream(seed).uniform`, this is that seed's game."""

    def __init__(self, uniform, rows=10, cols=10, obstacle_prob=0.05, cylinder=False):
        self.cols = cols
        self.board = [[True] * cols]
        for _ in range(rows - 2):
            inner = [uniform() < obstacle_prob for _ in range(cols - 2)]
            self.board.append([not cylinder, *inner, not cylinder])
        self.board.append([True] * cols)
        self.board[1][1] = False
        self.position = (1, 1)
        self.score = 0
        self.over = self.avoidable = False

    def info(self):
        return {"score": self.score, "steps": self.score, "avoidable": self.avoidable}

    def is_blocked(self, down, right):
        row, col = self.position
        return self.board[row + down][(col + right) % self.cols]

    def bits(self):
        return [self.is_blocked(down, right) for down, right in NEIGHBOURS]

    def index(self):
        index = 0
        for bit, (down, right) in enumerate(NEIGHBOURS):
            if self.is_blocked(down, right):
                index += 1 << bit
        return index

    def step(self, action):
        self.score += 1
        down, right = MOVES[action]
        if self.is_blocked(down, right):
            self.over = True
            self.avoidable = not all(self.is_blocked(*move) for move in MOVES)
        else:
            row, col = self.position
            self.board[row][col] = True
            self.position = (row + down, (col + right) % self.cols)
        return 1.0

    def play(self, table):
        """Follow a list of 256 actions to the end, and return the score."""
        while not self.over:
            self.step(table[self.index()])
        return self.score
