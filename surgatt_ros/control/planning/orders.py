"""The surgeon's orders: what to show, to hold it, and to store a view and recall it."""

from surgatt_ros.control.messages import Answer, Shot
from surgatt_ros.control.planning.recall import Recall
from surgatt_ros.control.policies.ordered import Ordered
from surgatt_ros.control.policies.settings import PolicySettings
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
        self.policy: Ordered | None = None
        """It stands in for the planner's own, while an order says what to show."""

    @property
    def any_stands(self) -> bool:
        """Whether `resume` has something to end."""
        return self.is_held or bool(self.recall or self.policy)

    def on_settings(self, settings: PolicySettings) -> None:
        """What stands goes on under new settings, so a recall keeps the new clearance."""
        self.policy = self.policy and Ordered(self.policy.shot, settings)
        if self.recall and self._stored:
            self.recall = Recall(*self._stored, self._trocar, settings, self.recall.asked_s)

    def on_scope(self, tip: Tip) -> None:
        """Take the scope's pose, whoever has moved it."""
        if self._stored:
            self._stored[1].add(tip)

    def hold(self, reason: Reason = Reason.HELD) -> Answer:
        """Keep the view still."""
        self.is_held, self.held_for, self.recall = True, reason, None
        return Answer(True, "The view is held until resume.")

    def resume(self) -> Answer:
        """End whatever stands."""
        self.is_held, self.recall, self.policy = False, None, None
        return Answer(True, "The scope follows again, while the pedal is pressed.")

    def show(self, shot: Shot, settings: PolicySettings) -> Answer:
        """Show this from now on. It ends a hold or a recall."""
        self.is_held, self.recall, self.policy = False, None, Ordered(shot, settings)
        return Answer(True, f"The order {shot} stands until resume. It needs the pedal.")

    def store_view(self, tip: Tip | None) -> Answer:
        """Remember this pose, and from now on the way back to it."""
        if tip is None:
            return Answer(False, "No joint states are arriving, so no view was stored.")
        self._stored = tip, Trail(tip, self._trocar)
        return Answer(True, "The view is stored.")

    def recall_view(self, settings: PolicySettings, now_s: float) -> Answer:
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
