"""A Kuhn poker server: the course's messages, with none of its traps or pauses."""
