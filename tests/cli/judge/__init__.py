"""Replays a journal against its scenario, with books of its own, and asserts the scheduling rules.

It is written from the rules and has nothing in common with the scheduler. It reads scenarios in
the plain form that random_scenarios.py draws: times are numbers of seconds, sizes are "8G".
"""
