"""This code's release number. Neighbouring releases run together on one schema."""

RELEASE = 3
