"""The code that runs inside a bot's process.

That process may be a team's own Python, which is 3.8 or newer and has Pillow, but not kuhnbot. So
these files keep to Python 3.8, import each other relatively, and import nothing else of kuhnbot.
That makes this package the lowest floor, and the others use its ways to load a user's file.
"""
