"""The surgeon's orders: hold, resume, store a view, and recall it."""

from surgatt_ros.control.follower.settings import FollowerSettings
from surgatt_ros.control.messages import Answer
from surgatt_ros.control.planning.recall import Recall
from surgatt_ros.control.robot import Array, Tip
from surgatt_ros.control.scene.trail import Trail
from surgatt_ros.control.status import Reason

PEDAL_PATIENCE_S = 5.0
"""How long a recall waits for the pedal. A forgotten one must not surprise a later press."""


class Orders:
    """What the surgeon has asked for. It lasts from one press of the pedal to the next."""

    def __init__(self, trocar: Array) -> None:
        self._trocar = trocar
        self._stored: tuple[Tip, Trail] | None = None
        self.is_held = False
        self.held_for = Reason.HELD
        """Why the view is held."""
        self.recall: Recall | None = None

    def on_scope(self, tip: Tip) -> None:
        """Take the scope's pose, whoever has moved it."""
        if self._stored:
            self._stored[1].add(tip)

    def hold(self, reason: Reason = Reason.HELD) -> Answer:
        """Keep the view still."""
        self.is_held, self.held_for, self.recall = True, reason, None
        return Answer(True, "The view is held until resume.")

    def resume(self) -> Answer:
        """End a hold or a recall."""
        self.is_held, self.recall = False, None
        return Answer(True, "The scope follows again, while the pedal is pressed.")

    def store_view(self, tip: Tip | None) -> Answer:
        """Remember this pose, and from now on the way back to it."""
        if tip is None:
            return Answer(False, "No joint states are arriving, so no view was stored.")
        self._stored = tip, Trail(tip, self._trocar)
        return Answer(True, "The view is stored.")

    def recall_view(self, settings: FollowerSettings, now_s: float) -> Answer:
        """Start back to the stored view, as soon as the pedal allows."""
        if self._stored is None:
            return Answer(False, "No view is stored: use store_view first.")
        self.recall = self.recall or Recall(*self._stored, self._trocar, settings, now_s)
        self.recall.asked_s, self.held_for = now_s, Reason.HELD
        return Answer(
            True,
            f"The scope goes to the stored view, and holds it until resume. It needs the pedal "
            f"within {PEDAL_PATIENCE_S:g} s.",
        )

    def is_recalling(self, is_armed: bool, is_overruled: bool, now_s: float) -> bool:
        """A jog or a fault ends a recall, and so does the pedal's release. The view then holds."""
        if (recall := self.recall) is None:
            return False
        is_late = not 0 <= now_s - recall.asked_s <= PEDAL_PATIENCE_S
        if is_overruled or (not is_armed if recall.has_begun else is_late):
            self.recall = None
            return False
        self.is_held |= is_armed
        return is_armed
