"""The assistant. It decides once a frame; in a control cycle it only smooths that decision."""

import math
from dataclasses import dataclass

from surgatt_ros.control.camera import Camera
from surgatt_ros.control.planning.assistant.framing import ROOMY, Partner, Shot, compose
from surgatt_ros.control.planning.assistant.pan import Pan, Subject
from surgatt_ros.control.planning.assistant.settings import AssistantSettings
from surgatt_ros.control.planning.assistant.zoom import Zoom
from surgatt_ros.control.planning.glide import AT_REST, Glide
from surgatt_ros.control.planning.jog import Stick
from surgatt_ros.control.planning.servo import Servo, Task
from surgatt_ros.control.robot import Array, Tip
from surgatt_ros.control.scene.depth import Depth
from surgatt_ros.control.scene.scene import Scene
from surgatt_ros.control.scene.tracks import Track
from surgatt_ros.control.scene.view import Eye, Field
from surgatt_ros.control.status import Reason
from surgatt_ros.data.observation import Observation
from surgatt_ros.settings import Vector3

_SETTLE_S, _CORRECTION_S = 0.3, 2.0  # After a jog: until the arm rests, and the latest to look.
_MAX_HOME = 0.85  # Where 1 is the picture's edge.
_CRAMPED, _CRAMPED_S = 0.15, 0.7  # So far beyond its place so soon, the partner calls for a pan.
_NEAR_GOAL, _STEADY = 0.15, 0.08  # Image widths, and those a second. Only then does it zoom in.
_ABSENCE_S, _LAG_S = 15.0, 0.5
_HEADROOM = 0.9  # Of the speed limits, so that the solver need not cut a smooth move.


@dataclass
class _Correction:
    """A jog whose result is yet to be seen."""

    ended_s: float
    has_rolled: bool = False
    has_zoomed: bool = False


class Assistant(Servo):
    def __init__(self, settings: AssistantSettings, trocar: Array, scene: Scene) -> None:
        super().__init__(settings, scene)
        self._own, self._trocar = settings, trocar
        self._partner = Partner(settings.second_instrument_m)
        self._pan, self._zoom = Pan(settings.dead_zone, settings.dwell_s), Zoom(settings)
        self._glide = Glide(settings.max_tip_jerk_m_s3)
        self._work: Track | None = None
        self._left: Track | None = None
        """The last work, if it went out of the picture."""
        self._field: Field | None = None
        self._correction: _Correction | None = None
        self._home, self._roomy = 0j, ROOMY
        self._wanted: Vector3 = AT_REST
        self._undecided_s = 0.0
        self._is_news = self._is_doubtful = False

    @property
    def depth(self) -> Depth | None:
        """Of the working tip, if it is known."""
        work = self._work
        return work.depth if work and self.point is not None and work.depth.is_known else None

    def observe(self, target: Observation, camera: Camera) -> None:
        tracks, eye = self._scene.tracks, self._scene.eye
        assert eye
        assert tracks.work
        work, last, self._field = tracks.work, self._work, eye.field
        if work is not last:
            self._hand_over(last, work)
        self._partner.choose(work, tracks.all, eye, last)
        self._work, self.point, self._is_news = work, work.point, True
        self._seen_s, self._focal = target.stamp_s, self._field.focal
        self._centre = [self._field.centre.real, self._field.centre.imag]
        self._take_correction()

    def pause(self) -> None:
        self._pan.stop()
        self._zoom.pause()
        self._glide.stop()
        self._wanted, self._undecided_s = AT_REST, 0.0

    def note_jog(self, stick: Stick, stamp_s: float) -> None:
        self._correction = correction = self._correction or _Correction(stamp_s)
        correction.ended_s = stamp_s
        correction.has_rolled |= bool(stick.angular_rad_s[2])
        correction.has_zoomed |= bool(stick.advance_m_s)

    def drop_corrections(self) -> None:
        self._home, self._roomy, self._tilt_rad = 0j, ROOMY, 0.0
        self._zoom.chosen_m = self._correction = None

    def _take_correction(self) -> None:
        """Where a jog has left the work is where the surgeon wants it."""
        correction, work = self._correction, self._work
        if not (correction and work):
            return
        since_s = self._seen_s - correction.ended_s  # Under zero, for a frame that was on its way.
        if -_CORRECTION_S < since_s < _SETTLE_S:
            return
        tip = self._scene.exposed_from(self._seen_s)
        self._correction, eye = None, self._eye(tip)
        if correction.has_rolled:
            self._tilt_rad += self.horizon_error(tip)
        if abs(since_s) >= _CORRECTION_S or self._is_away(work):
            return
        place, depth_m = eye.project(work.point)
        self._home = place * _MAX_HOME / max(eye.field.edge(place), _MAX_HOME)
        if partner := self._partner.track:
            other = _subject(partner, eye)
            self._roomy = max(ROOMY, other.edge(eye.field, other.place))
        if correction.has_zoomed:
            self._zoom.chosen_m = depth_m

    def track(
        self,
        tip: Tip,
        insertion_m: float,
        speeds: tuple[float, float],
        intention: str,
        elapsed_s: float,
    ) -> Task | None:
        self._zoom.note(insertion_m)
        self._undecided_s += elapsed_s
        if self._work is None or self.point is None or self._correction:
            self._wanted = AT_REST
        elif self._is_news:
            self._wanted = self._decide(self._work, tip, insertion_m, speeds, intention)
            self._is_news, self._undecided_s = False, 0.0
        velocity = self._glide.follow(self._wanted, elapsed_s)
        return None if velocity is None else self.pivot(tip, velocity, insertion_m)

    def _decide(
        self, work: Track, tip: Tip, insertion_m: float, speeds: tuple[float, float], intention: str
    ) -> Vector3:
        eye, pan, frame_s = self._eye(tip), self._pan, max(self._undecided_s, 1e-3)
        subject, depth_m = _subject(work, eye), eye.project(work.point)[1]
        shot, is_cramped = self._frame(subject, eye)
        work.passage.is_arriving &= not pan.is_inside(subject.place - shot.place)
        # A pan that began in doubt is given up as readily as it would have been put off.
        self._is_doubtful = work.passage.may_be_leaving and (self._is_doubtful or not pan.is_on)
        is_doubtful = self._is_doubtful
        if self._is_away(work) or (
            work.passage.is_likely_leaving and (is_doubtful or not pan.is_on)
        ):
            pan.stop()
            self._zoom.pause()
            self.waiting = Reason.INSTRUMENT_LEAVING
            return AT_REST

        closer, speed = self.profile(intention)
        if not pan.is_on:
            pan.consider(
                subject,
                shot.place,
                eye.field,
                is_called_for=is_cramped,
                is_pressing=is_cramped and self._partner.is_in_step,
                is_doubtful=is_doubtful,
                elapsed_s=frame_s,
            )
        self.waiting = Reason.DWELLING if pan.is_dwelling else Reason.CENTRED
        reach_m = math.dist(work.point.tolist(), self._trocar.tolist())
        advance = 0.0
        if self._zoom.direction or not is_doubtful:
            advance = self._zoom.rate(
                Depth(depth_m, work.depth.error),
                reach_m - insertion_m,
                insertion_m,
                closer=closer,
                widening=shot.widening,
                may_insert=abs(subject.drift) < _STEADY
                and (abs(subject.place - shot.place) < _NEAR_GOAL or not pan.is_on),
                is_panning=pan.is_on,
                elapsed_s=frame_s,
            )
        sideways, most = 0j, _HEADROOM * speed
        if pan.is_on:
            pan.is_exact = bool(self._home)
            m_a_width = depth_m / eye.field.focal * insertion_m / reach_m
            going = complex(*self._glide.velocity[:2]) * self._to_picture
            sideways = pan.velocity(subject, shot.place, going, m_a_width, frame_s)
            sideways /= self._to_picture
            top = speeds[0] * insertion_m * most
            if self._zoom.is_crowded(insertion_m):  # Back off before turning towards it.
                top *= max(0.0, self._zoom.room_m / self._own.min_tissue_distance_m) ** 2
            sideways *= min(1.0, top / (abs(sideways) + 1e-12))
        return sideways.real, sideways.imag, max(-speeds[1] * most, min(speeds[1] * most, advance))

    def _frame(self, work: Subject, eye: Eye) -> tuple[Shot, bool]:
        """The shot, and whether the second instrument is about to go out of the present one."""
        if (partner := self._partner.track) is None:
            return Shot(self._home, 0.0), False
        other = _subject(partner, eye)
        ahead = other.place + other.drift * _LAG_S - work.place  # A pan lags, so it aims ahead.
        aparts = (ahead, ahead + other.body)
        shot = compose(eye.field, self._home, max(aparts, key=eye.field.edge), self._roomy)
        is_cramped = (
            other.edge(eye.field, other.place + other.drift * _CRAMPED_S) > self._roomy + _CRAMPED
        )
        if partner.passage.may_be_leaving and not self._partner.is_in_step:
            return shot._replace(widening=min(shot.widening, 1.0)), False
        return shot, is_cramped

    def _hand_over(self, last: Track | None, work: Track) -> None:
        """After a withdrawal, what comes in at the edge is not met half-way."""
        if last and (
            last.passage.is_leaving or last.passage.may_be_leaving or last.passage.is_arriving
        ):
            self._left = last
        if self._left and work.born_s > self._left.born_s and work.seen_s - work.born_s < 1:
            work.passage.is_arriving = True

    def _is_away(self, work: Track) -> bool:
        """Nor does the view go over to a grasper that only holds, while the hook is changed."""
        if work.passage.is_leaving or work.passage.is_arriving:
            return True
        left = self._left
        if left and work.instrument.passive and not left.instrument.passive:
            return 0 <= work.seen_s - left.seen_s < _ABSENCE_S
        self._left = None
        return False

    def _eye(self, tip: Tip) -> Eye:
        assert self._field
        return Eye(self.camera_position(tip), tip.rotation @ self.optical, self._field)

    @property
    def _to_picture(self) -> complex:
        """The turn from the tip's axes to the picture's, for a camera that is rolled on it."""
        (xx, xy), (yx, yy) = self.optical[:2, :2].tolist()
        return complex(xx + yy, xy - yx) / abs(complex(xx + yy, xy - yx))


def _subject(track: Track, eye: Eye) -> Subject:
    speeds = (eye.shift(track.point, speed) for speed in (track.velocity, track.drift))
    return Subject(eye.project(track.point)[0], track.body, *speeds)
