"""The actions on one server that have something to ask."""

from typing import ClassVar

from cloudsite.console.dialogs import (
    MOST_CHOICES,
    Dialog,
    Done,
    EditDialog,
    as_lines,
    changed_pairs,
    choice,
    dialog,
    lines,
    number,
    text,
)
from cloudsite.console.pages.launch import UserData, flavor_choices
from cloudsite.console.pages.server_actions import SCHEDULER, SHUTS_DOWN, obstacle
from cloudsite.console.queries import launching, lists
from cloudsite.core.errors import InvalidField
from cloudsite.core.policy import Caller
from compute import states
from compute.actions import boot, editing, rebuilding, rescuing, resizing, snapshots
from compute.models import Server
from compute.policies import server_actions as policies
from compute.queries import evacuations, hosts, servers

LONGEST_TAG = 60


class OnServer(Dialog):
    subject: Server
    transition: ClassVar[states.Transition]

    @staticmethod
    def find(caller: Caller, id: str) -> Server:
        return servers.get(caller, id.partition("/")[0])

    def prepare(self) -> None:
        self.names[str(self.subject.uuid)] = self.called
        self.blocked = obstacle(self.caller, self.subject, self.transition)


@dialog("edit-server", policies.UPDATE, "Edit")
class Edit(OnServer, EditDialog):
    transition = states.UPDATE
    name = text("Name")
    description = text("Description", required=False)

    def perform(self) -> str:
        editing.update(self.caller, self.id, editing.Edits(**self.changes))  # type: ignore[typeddict-item]
        return f"Saved {self.cleaned_data['name']}."


@dialog("tag-server", policies.REPLACE_TAGS, "Tags")
class Tag(OnServer, EditDialog):
    transition = states.SET_TAGS
    title = "The tags of {}"
    tags = text("Tags", "With commas between.", required=False, longest=(LONGEST_TAG + 2) * editing.MAX_TAGS)

    def prepare(self) -> None:
        super().prepare()
        self.initial = {"tags": ", ".join(self.subject.tags)}

    def perform(self) -> str:
        tags = {each.strip() for each in self.cleaned_data["tags"].split(",")} - {""}
        if any(len(each) > LONGEST_TAG or "/" in each for each in tags) or len(tags) > editing.MAX_TAGS:
            raise InvalidField(
                "tags", f"Give up to {editing.MAX_TAGS}, each of up to {LONGEST_TAG} characters and no slash."
            )
        if self.changes:
            editing.replace_tags(self.caller, self.id, tags)
        return f"Saved the tags of {self.called}."


@dialog("describe-server", policies.MERGE_METADATA, "Metadata")
class Describe(OnServer, EditDialog):
    transition = states.SET_METADATA
    title = "The metadata of {}"
    metadata = lines(
        "Metadata",
        "One key=value to a line. With HA_Enabled=True it is restarted if its host dies.",
        longest=65535,
    )

    def prepare(self) -> None:
        super().prepare()
        self.initial = {"metadata": as_lines(self.subject.metadata)}

    def perform(self) -> str:
        changes = changed_pairs("metadata", self.subject.metadata, self.cleaned_data["metadata"])
        if written := {key: value for key, value in changes.items() if value is not None}:
            editing.merge_metadata(self.caller, self.id, written)
        for key in changes.keys() - written.keys():
            editing.delete_metadatum(self.caller, self.id, key)
        return f"Saved the metadata of {self.called}."


@dialog("lock-server", policies.LOCK, "Lock")
class Lock(OnServer):
    transition = states.LOCK
    title = "Lock {}?"
    about = "Until it is unlocked, only an admin can stop, resize, rebuild or delete it."
    reason = text("Reason", required=False)

    def perform(self) -> str:
        editing.lock(self.caller, self.id, self.cleaned_data["reason"] or None)
        return f"Locked {self.called}."


@dialog("resize-server", policies.RESIZE, "Resize")
class Resize(OnServer):
    transition = states.RESIZE
    title = "Resize {}"
    warning = SHUTS_DOWN
    flavor = choice("New flavor")

    def prepare(self) -> None:
        super().prepare()
        size = self.subject.size
        self.about = f"It is {size.name} now. Afterwards, check it, and then confirm or revert the resize."
        others = [each for each in flavor_choices(self.caller) if each[0] != size.flavorid]
        self.offer("flavor", others, if_none="There is no other flavor. An admin can create one.")

    def perform(self) -> str:
        resizing.resize(self.caller, self.id, self.cleaned_data["flavor"])
        return f"Resizing {self.called}."


@dialog("move-server", policies.MIGRATE, "Migrate cold")
class Move(OnServer):
    transition = states.COLD_MIGRATE
    title = "Migrate {} cold?"
    about = "Its disks are copied to another host. Afterwards, confirm or revert that as a resize."
    warning = SHUTS_DOWN
    host = text("Destination host", SCHEDULER, required=False)

    def perform(self) -> str:
        resizing.migrate(self.caller, self.id, self.cleaned_data["host"] or None)
        return f"Migrating {self.called}."


@dialog("rebuild-server", policies.REBUILD, "Rebuild", danger=True)
class Rebuild(OnServer, UserData):
    transition = states.REBUILD
    title = "Rebuild {}?"
    about = "It keeps its flavor, addresses and other volumes."
    image = choice("Image")
    keypair = choice("Keypair", required=False)
    rare = ("keypair", "user_data")

    def prepare(self) -> None:
        super().prepare()
        disks = "its root volume and its local disks" if self.subject.boots_from_volume else "its local disks"
        self.warning = f"The guest is shut down, and all that is on {disks} is destroyed."
        self.offer_named(
            "image", lists.bootable_images(self.caller, MOST_CHOICES), if_none="There is no image."
        )
        self.offer_optional("keypair", "As before", lambda: launching.keypair_choices(self.caller))
        self.fields["user_data"].help_text = "Leave it empty to keep what it has."
        self.initial = {"image": self.subject.image_id}

    def perform(self) -> str:
        given, contents = self.cleaned_data, rebuilding.Contents()
        if given.get("keypair"):
            contents["key_name"] = given["keypair"]
        if given["user_data"]:
            contents["user_data"] = given["user_data"]
        rebuilding.rebuild(self.caller, self.id, given["image"], boot.new_password(), {}, contents)
        return f"Rebuilding {self.called}."


@dialog("rescue-server", policies.RESCUE, "Rescue")
class Rescue(OnServer):
    transition = states.RESCUE
    title = "Rescue {}?"
    about = "It boots a fresh system with its own disk attached, so that you can mend that."
    warning = SHUTS_DOWN
    image = choice("Rescue system", required=False)

    def prepare(self) -> None:
        super().prepare()
        self.offer(
            "image",
            [("", "A fresh copy of its own image"), *launching.image_choices(self.caller, MOST_CHOICES)],
        )

    def perform(self) -> Done:
        password = boot.new_password()
        rescuing.rescue(self.caller, self.id, self.cleaned_data["image"] or None, password)
        if self.subject.key_name:
            return Done(f"Rescuing {self.called}. Log in with its keypair.")
        self.secret = password
        return Done(
            f"Rescuing {self.called}. It has no keypair. "
            "An image that takes a password from its config drive has this one.",
            stay=True,
        )


@dialog("snapshot-server", policies.SNAPSHOT, "Take a snapshot")
class Snapshot(OnServer):
    transition = states.SNAPSHOT
    title = "Take a snapshot of {}"
    about = "It becomes an image, from which servers can be launched or rebuilt."
    name = text("Name of the image")

    def prepare(self) -> None:
        super().prepare()
        self.initial = {"name": f"{self.called}-snapshot"}

    def perform(self) -> str:
        snapshots.snapshot(self.caller, self.id, self.cleaned_data["name"], {})
        return f"Asked for the snapshot. Follow {self.cleaned_data['name']} under Images."


@dialog("back-up-server", policies.BACKUP, "Back up")
class BackUp(Snapshot):
    transition = states.BACKUP
    title = "Back up {}"
    warning = "This server's older backups of the same series are deleted, beyond the number to keep."
    series = text("Series", "Such as daily or weekly.")
    keep = number("How many to keep", least=1, initial=7)

    def prepare(self) -> None:
        super().prepare()
        self.initial = {"name": f"{self.called}-backup", "series": "manual"}
        if self.subject.boots_from_volume:
            self.blocked = "It boots from a volume. Take a snapshot instead."

    def perform(self) -> str:
        given = self.cleaned_data
        snapshots.back_up(self.caller, self.id, given["name"], {}, series=given["series"], keep=given["keep"])
        return f"Asked for the backup. Follow {given['name']} under Images."


@dialog("reset-state", policies.RESET_STATE, "Reset the state")
class ResetState(OnServer):
    transition = states.RESET_TO_ERROR
    title = "Reset the state of {}"
    about = "Only the record changes. The guest is not touched."
    state = choice("New state")

    def prepare(self) -> None:
        super().prepare()
        self.offer("state", [("active", "Active"), ("error", "Error")])

    def perform(self) -> str:
        editing.reset_state(self.caller, self.id, to_error=self.cleaned_data["state"] == "error")
        return f"Reset the state of {self.called}."


def cost_of(evacuee: evacuations.Evacuee) -> str:
    if evacuee.keeps_disks:
        disks = "Keeps its disks"
    elif evacuee.boots_from_volume:
        disks = "May lose its ephemeral disk"
    else:
        disks = "Loses its local disks, and is made anew from its image"
    return disks if evacuee.will_run else f"{disks}, and is left stopped"


@dialog("evacuate-server", policies.EVACUATE, "Evacuate", danger=True)
class Evacuate(OnServer):
    transition = states.EVACUATE
    title = "Evacuate {}?"
    about = "It goes to another host of its cell."
    host = text("Destination host", SCHEDULER, required=False)
    image = choice("Image", required=False)

    def prepare(self) -> None:
        super().prepare()
        if self.blocked:
            return
        host = hosts.named(str(self.subject.host))
        self.blocked = "" if host.is_down else "Its host is up. Migrate it instead."
        for each in evacuations.plan(self.caller, host, [str(self.subject.uuid)]):
            self.warning = f"It {cost_of(each).lower()}."
        others = [] if self.subject.boots_from_volume else launching.image_choices(self.caller, MOST_CHOICES)
        self.offer_optional("image", "Its own", lambda: others)

    def caution(self) -> str:
        return "With another image, its local disks are destroyed." if self.cleaned_data.get("image") else ""

    def perform(self) -> str:
        host, image = self.cleaned_data["host"] or None, self.cleaned_data.get("image") or None
        rebuilding.evacuate(self.caller, self.id, host=host, image_id=image, leave_stopped=False)
        return f"Evacuating {self.called}."
