"""One module for each library, with a function for each operator that it has.

Such a function takes a task and returns its variants by name: none if it cannot do the task.
"""
