"""What an ungraded function of the classroom edition does while one that it calls is locked.

Each module is named after a library function and defines `stand_in`, with the same parameters. It
gives the same result as the real one or else NotImplemented, and it solves no exercise.
"""
