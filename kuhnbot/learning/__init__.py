"""Learn a strategy, while the solver measures exactly how good it is so far.

A *method* is an algorithm, a *learner* carries it out, and a *run* trains one learner and keeps its
files. The words *grid*, *plan*, *sequence* and *scores* are defined in `solver/sequences.py`.
"""
