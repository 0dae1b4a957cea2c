"""How many images `evaluate` generates.

`--help` shows them, so nothing slow is imported here.
"""

IMAGES, IMAGES_PER_POINT = 4000, 1000
IMAGES_PER_EXAM_PART = 1000
# A team's reader usually calls Keras's predict, which is about 80 times as slow as ours.
TEAM_IMAGES, TEAM_IMAGES_PER_POINT = 400, 100

_SECONDS_FOR_A_PLOT = 30
_EVEN_BATCH = 12  # It divides evenly among three ranks, and among four.


def team_images_per_point(seconds_per_image: float, points: int) -> int:
    """Choose how many images a team's reader gets at each point, so that the plot comes soon."""
    seconds_per_point = _SECONDS_FOR_A_PLOT / points
    if seconds_per_image * TEAM_IMAGES_PER_POINT <= seconds_per_point:
        return TEAM_IMAGES_PER_POINT
    batches = int(seconds_per_point / (seconds_per_image * _EVEN_BATCH))
    return max(1, batches) * _EVEN_BATCH
