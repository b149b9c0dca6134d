"""A package from outside, `notes`, as it is in each of four releases.

Before X a note's text is in `text`. X brings `body`, converts to it and retires `text`. X+1 takes `text`
out of the model and indexes `body`. X+2 changes nothing, and may drop `text`.

`python -m tests.upgrade.staged STAGE ARGUMENTS` is `manage.py` with that release of it installed, where
stage 0 is the release before X.
"""

BEFORE_X = 10
STAGE = 0
