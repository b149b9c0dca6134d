"""Root device hints, in Ironic's language."""

import pytest

from baremetal import disks

DISK = disks.Disk("/dev/sda", 480 * 10**9, model="Samsung SSD 860", serial="S3Z9", hctl="0:0:1:0")


@pytest.mark.parametrize(
    ("name", "met", "unmet"),
    [
        ("size", 447, 448),
        ("size", "447", "> 447"),
        ("size", "<= 500", "< 447"),
        ("size", "<or> 100 <or> 447", "!= 447"),
        ("model", " samsung ssd 860 ", "Samsung"),
        ("model", "s== Samsung SSD 860", "s!= Samsung SSD 860"),
        ("model", "<in> SSD 8", "<in> SSD 9"),
        ("model", "<all-in> 860 samsung", "<all-in> 860 intel"),
        ("model", "<or> Intel DC <or> Samsung SSD 860", "<or> Intel DC <or> Samsung"),
        ("hctl", "0:0:1:0", "0:0:1"),
        ("rotational", "false", True),
    ],
)
def test_a_hint_is_met_or_not(name, met, unmet):
    for hint in (met, unmet):
        disks.check_hints({name: hint}, "root_device")
    assert DISK.matches({name: met, "serial": "s3z9"}) and not DISK.matches({name: unmet, "serial": "s3z9"})


def test_a_disk_that_lacks_the_value_meets_no_condition_on_it():
    assert not DISK.matches({"wwn": "s!= 0x5001"})


@pytest.mark.parametrize(
    ("hints", "cause"),
    [
        ("/dev/sda", "must be an object"),
        ({}, "must be an object"),
        ({"volume_name": "root"}, "no hint 'volume_name'"),
        ({"size": "100GB"}, "number of GiB"),
        ({"size": ">=100"}, "number of GiB"),
        ({"size": ">= big"}, "A number must follow"),
        ({"size": ">= 1000 GiB"}, "number of GiB"),
        ({"serial": "s==ABC"}, "A space must follow"),
        ({"model": "<in>Samsung"}, "A space must follow"),
        ({"serial": "== 123"}, "compares numbers"),
        ({"size": True}, "must be text"),
        ({"serial": " "}, "must be text"),
        ({"serial": "S=="}, "A value must follow"),
        ({"rotational": "spinning"}, "true or false"),
    ],
)
def test_a_hint_that_nothing_could_meet_is_named(hints, cause):
    with pytest.raises(ValueError, match=cause):
        disks.check_hints(hints, "root_device")
