"""What a whole picture, and the other heads in it, say about each one.

People sit or stand on one floor, so heads at one height in the picture are of about one size. A
doubtful head in a row of sure ones is likely real, and one that is out of place among them is not.
The constants were fitted on held-out photos of crowds.
"""

import numpy as np

from edgevision.vision import fields as f

SIZE_SPREAD, HEIGHT_SPREAD = 0.5, 0.8  # within a row: of the size's logarithm, and in head sizes
FOR_A_ROW, AGAINST_A_CROWD = 3.6, 2.5  # odds
USUAL_SHARE, FOR_A_LARGER_SHARE = 0.07, 0.5  # of the picture's side; odds for each logarithm
AT_ONCE = 256  # heads, which bounds the memory


def odds_from_company(rows: np.ndarray) -> np.ndarray:
    """To add to the odds of heads that are apart. It is 0 for a head that is alone."""
    y, size, odds = rows[:, [f.HEAD.start + 1, f.HEAD_SIZE, f.HEAD_ODDS]].T.astype(float)
    say, log_size, alike = f.probability(odds) ** 2, np.log(size), np.zeros(len(rows))
    for start in range(0, len(rows), AT_ONCE):
        part = np.s_[start : start + AT_ONCE, None]
        by_size = ((log_size[part] - log_size) / SIZE_SPREAD) ** 2
        by_height = ((y[part] - y) / HEIGHT_SPREAD) ** 2 / (size[part] * size)
        alike[part[0]] = (np.exp(-0.5 * (by_size + by_height)) * say).sum(1)
    return FOR_A_ROW * np.tanh(alike - say) - AGAINST_A_CROWD * np.tanh(say.sum() - say)


def odds_from_share(rows: np.ndarray, picture: tuple[int, int]) -> np.ndarray:
    """The smaller a head is beside its picture, the more places there were to be wrong in."""
    usual = USUAL_SHARE * (picture[0] * picture[1]) ** 0.5
    return FOR_A_LARGER_SHARE * np.log(rows[:, f.HEAD_SIZE] / usual, dtype=float)
