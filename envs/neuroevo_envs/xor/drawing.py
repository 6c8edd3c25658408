"""The four questions in the order asked, with a bar for each answer and a mark at the truth."""

from neuroevo_envs import canvas
from neuroevo_envs.canvas import pygame
from neuroevo_envs.game import State
from neuroevo_envs.xor.rules import CASES, truth

_LINE, _BAR_LEFT, _BAR_WIDTH = 56, 110, 200


def draw(state: State) -> pygame.Surface:
    board = canvas.blank(canvas.BOARD_SIDE, CASES * _LINE)
    for turn, case in enumerate(state.order.tolist()):
        line = pygame.Rect(0, turn * _LINE, board.width, _LINE)
        board.fill(canvas.TILES[turn % 2], line)
        colour = canvas.GOLD if turn == state.info.steps else canvas.TEXT
        question = f"{case >> 1} xor {case & 1}"
        canvas.write(board, question, (16, line.centery), size=28, colour=colour)
        bar = pygame.Rect(_BAR_LEFT, line.top + 18, _BAR_WIDTH, _LINE - 36)
        board.fill(canvas.BACKGROUND, bar)
        if turn < state.info.steps:
            answer = float(state.answers[case])
            colour = canvas.GREEN if abs(answer - truth(case)) < 0.5 else canvas.RED
            board.fill(colour, (bar.topleft, (answer * bar.width, bar.height)))
            place = (line.right - 16, line.centery)
            canvas.write(board, f"{answer:.2f}", place, size=28, colour=colour, anchor="midright")
        mark = pygame.Rect(0, 0, 3, bar.height + 12)
        board.fill(canvas.TEXT, mark.move_to(center=bar.midright if truth(case) else bar.midleft))
    return canvas.framed(board, f"score {state.info.score:.2f}", f"{state.info.right} right")
