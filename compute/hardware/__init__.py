"""Read a flavor's extra specs and an image's properties into a `Machine`, or refuse them by name."""

from compute.hardware.keys import is_about_hardware
from compute.hardware.reader import machine_for, plainest_machine_for
from compute.hardware.stored import Stored, dump, load, traits_of
