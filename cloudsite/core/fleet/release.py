"""This code's release number, which is also its version. Neighbouring releases run together on one schema."""

RELEASE = 3
