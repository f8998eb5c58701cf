"""What `doctor --live` makes of a survey. Each finding that is not `ok` has its remedy."""

from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np
from rclpy.qos import DurabilityPolicy, QoSCompatibility, qos_check_compatible

from surgatt_ros.control.robot import Robot
from surgatt_ros.control.safety.watchdog import read_joints
from surgatt_ros.control.settings import ArmSettings
from surgatt_ros.control.status import Reason
from surgatt_ros.data import topics
from surgatt_ros.data.frames.encodings import format_of
from surgatt_ros.errors import InputError, SettingError
from surgatt_ros.nodes.common import base
from surgatt_ros.nodes.common.control_node import JointSettings
from surgatt_ros.nodes.common.conversions import from_camera_info
from surgatt_ros.nodes.common.images import against_lost_frames, why_no_images
from surgatt_ros.nodes.doctor.arm import ArmWatch
from surgatt_ros.nodes.doctor.listening import published, resolved, why_no_joints
from surgatt_ros.nodes.doctor.survey import Stream, Survey
from surgatt_ros.nodes.driver.messages import Decoder
from surgatt_ros.nodes.driver.outputs import output_topics
from surgatt_ros.settings import Settings

OK, WARNING, PROBLEM = "ok", "warning", "PROBLEM"
Findings = Iterator[tuple[str, str]]
"""Verdicts, each with its sentences."""
_CLOCK_WARNING_S = 0.02  # Half a frame, and more than a network's delay explains.
_CLOCK_PROBLEM_S = 0.1  # As much as a camera's whole delay.
_FRAME_AGE_S = 0.15  # More than a camera takes from the exposure to the delivery.
_USB_CAM = "usb_cam 0.8.1 stamps its frames up to 1 s early, by another amount at each start."
_SYNCHRONISE = "Synchronise the computers, with chrony or PTP."


def examine(survey: Survey) -> Iterator[tuple[str, str, str]]:
    """Verdicts, each with its subject and its sentences."""
    checks: dict[str, Callable[[Survey], Findings]] = {
        "joints": _joints,
        "controller": _controller,
        "arm": _arm,
        "image": _image,
        "camera model": _camera_model,
        "targets": _targets,
        "pedal": _pedal,
        "QoS": _quality_of_service,
        "clocks": _clocks,
        "nodes": _nodes,
    }
    for subject, check in checks.items():
        for verdict, text in check(survey):
            yield verdict, subject, text


def _pace(stream: Stream, timeout_s: float, name: str, remedy: str) -> Findings:
    rate = f"{stream.topic} comes at {stream.rate_hz:.1f} Hz"
    if stream.rate_hz * timeout_s <= 1:
        yield PROBLEM, f"{rate}, and {name} is {timeout_s:g}. {remedy}"
    elif (gap_s := stream.longest_gap_s) > timeout_s:
        advice = f"Take load off the computer or the network, or raise {name}."
        yield WARNING, f"{rate}, but paused for {gap_s * 1e3:.0f} ms, which is a fault. {advice}"
    else:
        yield OK, f"{rate}."


def _stamps(survey: Survey, stream: Stream, remedy: str) -> Findings:
    if not all(stream.stamps_s):
        yield PROBLEM, f"The stamps on {stream.topic} are zero. {remedy}"
    elif len(stream.stamps_s) > 1 and np.median(np.diff(stream.stamps_s)) <= 0:
        yield PROBLEM, f"The stamps on {stream.topic} do not advance. {remedy}"
    elif abs(age_s := stream.age_s) > survey.planner.max_stamp_error_s:
        if survey.has_clock and not survey.simulated:
            remedy = "Something publishes /clock: launch with use_sim_time:=true."
        side = "old" if age_s > 0 else "in the future"
        yield PROBLEM, f"The stamps on {stream.topic} are {abs(age_s):.2f} s {side}. {remedy}"


def _joints(survey: Survey) -> Findings:
    stream, settings = survey.joints, survey.planner
    if survey.seeds and survey.seeds.last is None:
        yield PROBLEM, f"Nothing comes on {survey.seeds.topic}. Check the holder's seed_topic."
    if stream.last is None:
        yield (
            PROBLEM,
            f"Nothing comes on {stream.topic}. {why_no_joints(survey.node, stream.topic)}",
        )
        return
    faster = "Raise the driver's rate to 100 Hz."
    yield from _pace(stream, settings.joints_timeout_s, "joints_timeout_s", faster)
    yield from _stamps(survey, stream, f"The driver must stamp each with its time. {_SYNCHRONISE}")
    devices = survey.all_joints.devices
    others = [names for names in devices if set(names).isdisjoint(stream.last.name)]
    if survey.node.count_publishers(stream.topic) > 1 + len(others):
        advice = "Only one may name the arm's joints."
        yield WARNING, f"{stream.topic} has several publishers. {advice}"
    if not settings.robot:
        yield WARNING, "The joints' names are not checked. Give --robot, --holder or --params."
        return
    robot = Robot(settings.robot)
    joints, problem = read_joints(robot, stream.last.name, stream.last.position)
    if problem:
        yield PROBLEM, f"{problem} Use the driver's names in your robot file and its URDF."
        return
    outside = np.array(robot.joint_names)[(joints < robot.lower) | (joints > robot.upper)]
    if len(outside):
        advice = "Check the URDF, and that the driver reports radians and metres."
        yield PROBLEM, f"Beyond their limits: {', '.join(outside)}. {advice}"
        return
    named = f"They name the {len(joints)} joints of {settings.robot}"
    try:
        error_m = robot.tip(joints).rcm_error(settings.trocar(robot))
    except SettingError as error:
        yield WARNING, f"{named}. {error}"
        return
    where = f"{named}, and the shaft is {error_m * 1e3:.1f} mm from the trocar."
    if error_m > settings.max_rcm_error_m:
        yield WARNING, f"{where} Insert the scope, or run `surgatt calibrate trocar` again."
    else:
        yield OK, where


def _outputs(survey: Survey) -> tuple[str, list[str]]:
    """The type that the holder sends, and its topics."""
    holder = survey.holder
    kind, names = output_topics(holder, Robot(holder.robot).joint_names if holder.robot else [])
    return kind.__name__, [resolved(survey.node, name) for name in names]


def _controller(survey: Survey) -> Findings:
    node, (kind, names) = survey.node, _outputs(survey)
    for topic in names:
        takers = [
            s.topic_type.rpartition("/")[2] for s in node.get_subscriptions_info_by_topic(topic)
        ]
        others = {p.node_name for p in node.get_publishers_info_by_topic(topic)} - {"holder"}
        if not takers:
            verdict = PROBLEM if "holder" in survey.running else WARNING
            advice = "Load the arm's controller, or set the holder's output_topic."
            yield verdict, f"Nothing listens on {topic}. {advice}"
        elif kind not in takers:
            yield PROBLEM, f"{topic} takes {takers[0]}, not {kind}. Change the holder's output."
        elif others:
            yield PROBLEM, f"{', '.join(sorted(others))} also commands {topic}. Stop it."
        else:
            yield OK, f"{topic} has a listener."


def _arm(survey: Survey) -> Findings:
    if survey.joints.last is None or not survey.holder.robot:
        return
    watch = ArmWatch(survey.node, survey.holder, Robot(survey.holder.robot))
    cause, heard = watch.state.cause, ", ".join(watch.state.published())
    if cause:
        yield WARNING if cause.reason is Reason.HAND_GUIDED else PROBLEM, str(cause)
    elif heard:
        yield OK, f"It is ready, by {heard}."
    if survey.holder.output == "trajectory" and (seeds := survey.holder.seed_topic):
        seeds = resolved(survey.node, seeds)
        if deaf := Decoder(survey.holder.seed_type).why_deaf(survey.node, seeds):
            yield PROBLEM, deaf
        elif not survey.node.count_publishers(seeds):
            yield PROBLEM, f"Nothing publishes {seeds}. Check the holder's seed_topic."
    echo = "No following error can then show. On a KUKA LBR, set the driver's open_loop to false."
    if watch.ignores_commands():
        advice = "Activate its controller: `ros2 control list_controllers`."
        yield PROBLEM, f"The arm is sent setpoints, and does not move. {advice}"
    elif watch.echoes_commands():
        yield WARNING, f"The joint states equal the command to the last digit. {echo}"
    elif watch.is_too_still():
        yield WARNING, f"The joint states have no noise, so they may echo the command. {echo}"


def _image(survey: Survey) -> Findings:
    stream, framing = survey.images, survey.framing["perception"]
    if survey.camera_host != base.HOST:
        yield OK, f"{stream.topic} stays on {survey.camera_host}. Run this there to check it."
        return
    if stream.last is None:
        verdict = WARNING if survey.planner.mode == "manual" else PROBLEM
        cause = why_no_images(survey.node, stream.topic, framing)
        yield verdict, f"Nothing comes on {stream.topic}. {cause}"
        return
    try:
        width, height = stream.picture(framing).size
        yield OK, f"It is {width}x{height}, {format_of(stream.last)}."
    except InputError as error:
        yield PROBLEM, f"{error} Change the driver's pixel format."
    lost = f"If frames are lost: {against_lost_frames()}."
    yield from _pace(stream, survey.planner.target_timeout_s, "target_timeout_s", lost)
    if stream.rate_hz < 0.7 * survey.infos.rate_hz:
        yield WARNING, f"{survey.infos.topic} is faster: {survey.infos.rate_hz:.1f} Hz. {lost}"
    if not survey.planner.stamp_on_receipt:
        yield from _camera_stamps(survey, stream)


def _camera_stamps(survey: Survey, stream: Stream) -> Findings:
    """Stamps that the planner would take may still be wrong."""
    remedy = "Mend the driver, or set the planner's stamp_on_receipt."
    offers = survey.node.get_publishers_info_by_topic(stream.topic)
    if wrong := list(_stamps(survey, stream, f"{remedy} {_USB_CAM}")):
        yield from wrong
    elif abs(age_s := stream.age_s) > _FRAME_AGE_S:
        side = "old" if age_s > 0 else "in the future"
        text = f"The stamps on {stream.topic} are {abs(age_s):.2f} s {side} as they arrive."
        yield WARNING, f"{text} {remedy} {_USB_CAM}"
    elif any("usb_cam" in offer.node_name for offer in offers):  # This start may be a lucky one.
        yield WARNING, f"{_USB_CAM} With that version, set the planner's stamp_on_receipt."


def _camera_model(survey: Survey) -> Findings:
    settings, infos, size = survey.planner, survey.infos, (0, 0)
    if seen := survey.observations.last:
        target = getattr(seen, "target", seen)
        size = (target.image_width, target.image_height)
    elif survey.images.last is not None:
        with suppress(InputError):  # The finding on the image tells of it.
            size = survey.images.picture(survey.framing["perception"]).size
    aspect = size[0] / size[1] if all(size) else None
    info = infos.last and from_camera_info(infos.last)
    camera = settings.camera(info, aspect or 1.0)
    if camera is None:
        state = "is uncalibrated" if infos.last else "is silent"
        offers = survey.node.get_publishers_info_by_topic(infos.topic)
        if offers and not infos.last:
            state = "is not repeated with each frame"
        elif not offers and (others := published(survey.node, "CameraInfo")):
            state = f"is silent, but camera_info could be remapped to {', '.join(others[:6])}"
        advice = "Run `surgatt calibrate scope`, or set the planner's field_of_view_deg."
        yield WARNING if settings.mode == "manual" else PROBLEM, f"{infos.topic} {state}. {advice}"
        return
    source = "camera_intrinsics_px" if settings.camera_intrinsics_px else info and infos.topic
    if aspect and (misfit := settings.misfit(info, aspect)):
        yield WARNING, misfit
    else:
        yield OK, f"It comes from {source or 'field_of_view_deg'}."


def _targets(survey: Survey) -> Findings:
    stream, settings = survey.observations, survey.planner
    if stream.last is not None:
        faster = "Check the camera's rate, or run perception on a faster computer."
        yield from _pace(stream, settings.target_timeout_s, "target_timeout_s", faster)
        if not settings.stamp_on_receipt:
            yield from _stamps(survey, stream, f"{_SYNCHRONISE} Or set stamp_on_receipt.")
    elif "planner" in survey.running and settings.mode != "manual":
        advice = "Start perception, with the same ROS_DOMAIN_ID and namespace."
        if "perception" in survey.running:
            advice = "Perception runs, so mend its camera."
        yield PROBLEM, f"Nothing comes on {stream.topic}. {advice}"


def _pedal(survey: Survey) -> Findings:
    stream, repeat = survey.pedal, "Repeat it at 20 Hz or more, pressed or not; joy:=true does."
    if stream.last is None:
        verdict = PROBLEM if "planner" in survey.running else WARNING
        yield verdict, f"Nothing comes on {stream.topic}. {repeat}"
    else:
        yield from _pace(stream, survey.planner.pedal_timeout_s, "pedal_timeout_s", repeat)
    if len(pedals := survey.node.get_publishers_info_by_topic(stream.topic)) > 1:
        names = ", ".join(sorted(pedal.node_name for pedal in pedals))
        yield PROBLEM, f"{stream.topic} has several publishers: {names}. Stop all but one."


def _quality_of_service(survey: Survey) -> Findings:
    node, faults = survey.node, []
    moving = [resolved(node, name) for name in (topics.PEDAL, topics.JOG, topics.COMMAND)]
    streams = (survey.images, survey.infos, survey.joints, survey.observations)
    for topic in (*(stream.topic for stream in streams), *moving, *_outputs(survey)[1]):
        for offer in node.get_publishers_info_by_topic(topic):
            if topic in moving and offer.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL:
                text = f"{offer.node_name} latches {topic}, which can move the arm."
                faults.append((WARNING, f"{text} Make it volatile."))
            for request in node.get_subscriptions_info_by_topic(topic):
                verdict, why = qos_check_compatible(offer.qos_profile, request.qos_profile)
                if verdict == QoSCompatibility.ERROR:
                    why = why.partition(";")[0].removeprefix("ERROR: ")
                    text = f"{request.node_name} cannot hear {offer.node_name} on {topic}: {why}."
                    faults.append(
                        (PROBLEM, f"{text} Make the subscription best-effort and volatile.")
                    )
    yield from faults or [(OK, "Every publisher matches every subscriber.")]


def _clocks(survey: Survey) -> Findings:
    if survey.simulated:
        yield OK, "Time is simulated, so there is one clock."
        return
    # The quickest message bounds the offset, to within the network's one-way delay.
    offsets = {host: min(lateness) for host, lateness in survey.lateness_s.items()}
    if (remote := sorted(set(offsets) - {base.HOST})) == []:
        yield OK, "No node runs on another computer."
    for host in remote:
        size_s, side = abs(offsets[host]), "behind" if offsets[host] > 0 else "ahead of"
        text = f"The clock of {host} is {size_s * 1e3:.0f} ms {side} this one."
        if size_s < _CLOCK_WARNING_S:
            yield OK, text
        else:
            yield WARNING if size_s < _CLOCK_PROBLEM_S else PROBLEM, f"{text} {_SYNCHRONISE}"


def _nodes(survey: Survey) -> Findings:
    running = survey.running
    if not running:
        yield OK, "None of ours runs, so the parameters are those given here."
    for name, report in sorted(survey.reports.items()):
        verdict = {base.OK: OK, base.WARN: WARNING}.get(report.level, PROBLEM)
        advice = " Release the pedal and press it again." * (
            verdict == PROBLEM and name in ("planner", "holder")
        )
        yield verdict, f"{name} on {report.hardware_id}. {report.message}{advice}".strip()
    for name in sorted(running - set(survey.reports)):
        yield PROBLEM, f"{name} does not report: it is starting or stuck. See its log."
    if "planner" in running and "holder" not in running and survey.planner.mode != "shadow":
        yield PROBLEM, "The planner runs without the holder. Start it."
    pairs: list[tuple[str, str, Settings, str, Settings]] = [
        (name, "planner", survey.planner, "holder", survey.holder)
        for name in (*ArmSettings.model_fields, *JointSettings.model_fields)
    ]
    framing = survey.framing["perception"]
    pairs += [("crop", "perception", framing, "planner", survey.planner)]
    pairs += [("crop", "perception", framing, "intent", survey.framing["intent"])]
    for name, first, ours, second, theirs in pairs:
        one, other = getattr(ours, name), getattr(theirs, name)
        if one != other and survey.parameters[first] and survey.parameters[second]:
            verdict = PROBLEM if name in ("robot", "trocar_m") else WARNING
            yield verdict, f"{name} is {one} for {first} and {other} for {second}. Give both one."
