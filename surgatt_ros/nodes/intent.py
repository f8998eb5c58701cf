"""The intent node: instruments, images, or a lab's scores or triplets, in; the intention out."""

import math
import os
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from typing import Literal

from std_msgs.msg import Header
from std_srvs.srv import Trigger

from surgatt_ros.data import topics
from surgatt_ros.data.frames.encodings import seconds
from surgatt_ros.data.frames.framing import Picture
from surgatt_ros.data.labels.intentions import score_reader
from surgatt_ros.data.messages import from_observation
from surgatt_ros.errors import InputError
from surgatt_ros.intent.classifiers.classifier import Classifier
from surgatt_ros.intent.decoding.online import Intention, online_decoder
from surgatt_ros.intent.grammar.automaton import Vector
from surgatt_ros.intent.grammar.pcfg import verb_and_target
from surgatt_ros.intent.instruments import InstrumentReader
from surgatt_ros.intent.settings import IntentOptions
from surgatt_ros.msg import IntentProbabilities, Observation, PrimaryIntention, Workflow
from surgatt_ros.nodes.common.base import NEWEST, OK, RELIABLE, WARN, BaseNode, Health, run
from surgatt_ros.nodes.common.images import ImageInput, ImageSettings

_TIMEOUT_S = 3.0  # Of a source: three messages of a recogniser at the usual 1 Hz.
_NICENESS = 3  # Half a share. At 10 a busy computer takes minutes to convert the model.


class IntentSettings(IntentOptions, ImageSettings):
    """The intent node's parameters."""

    source: Literal["auto", "image", "external"] = "auto"
    """`image` is `model`, or without one the instruments. `auto` prefers any external scores."""


class IntentNode(BaseNode):
    """Publishes the intention at `rate_hz`, or for each external message."""

    def __init__(self, worker: Executor | None = None) -> None:
        """The classifier runs in `worker`, if there is one, and the node waits for it."""
        super().__init__("intent")
        self._worker = worker
        self._settings = settings = self.read_settings(IntentSettings)
        grammar = settings.read_grammar()
        self._decoder = online_decoder(grammar, settings.exact)
        self._instruments = InstrumentReader(settings)
        self._classified_s = self._external_s = self._observed_s = -math.inf
        self._problem = ""
        self._images: ImageInput | None = None
        if settings.source != "external":
            self.create_subscription(Observation, topics.OBSERVATION, self._on_observation, NEWEST)
        if settings.source != "external" and settings.has_classifier:
            self.get_logger().info("Loading the model.")
            self._classifier = Classifier(settings, grammar.labels)
            if not self._classifier.answers:
                self.get_logger().info(
                    "This model is no better than guessing, so the intention will be unknown. "
                    "Leave `model` empty to answer from the instruments."
                )
            self._digest = self._classifier.folder.digest()
            self._images = ImageInput(self, settings, self._on_frame, self._wants_frame)
        if settings.source != "image":
            for topic in (topics.EXTERNAL_PROBABILITIES, topics.TRIPLETS):
                self.create_subscription(IntentProbabilities, topic, self._on_external, NEWEST)
        # These come last, so that others can tell by them that the node is ready.
        self._probabilities = self.create_publisher(
            IntentProbabilities, topics.PROBABILITIES, RELIABLE
        )
        self._workflow = self.create_publisher(Workflow, topics.WORKFLOW, RELIABLE)
        self._primary = self.create_publisher(PrimaryIntention, topics.INTENT, RELIABLE)
        self.create_service(Trigger, topics.RESET_SERVICE, self._on_reset)

    def health(self) -> Health:
        """Where the scores come from, and what is wrong with them."""
        if self._problem or self._has_external():
            return WARN if self._problem else OK, self._problem, {"source": "external"}
        if self._settings.source == "external":
            waiting = f"Waiting for {topics.EXTERNAL_PROBABILITIES} or {topics.TRIPLETS}."
            return WARN, waiting, {"source": "external"}
        if self._images is None:
            is_fed = self._is_recent(self._observed_s)
            waiting = "" if is_fed else f"Waiting for {topics.OBSERVATION}, from perception."
            return OK if is_fed else WARN, waiting, {"source": "instruments"}
        backend = self._classifier.engine.name
        return self._images.health(source="image", backend=backend, model_sha256=self._digest)

    def _has_external(self) -> bool:
        return self._is_recent(self._external_s)

    def _is_recent(self, heard_s: float) -> bool:
        return 0 <= self.now().steady_s - heard_s < _TIMEOUT_S

    def _wants_frame(self) -> bool:
        is_due = self._settings.is_due(self.now().steady_s - self._classified_s)
        return is_due and not self._has_external()

    def _on_observation(self, message: Observation) -> None:
        """The instruments always tell the phase, and the intention if nothing else does."""
        reader, self._observed_s = self._instruments, self.now().steady_s
        is_new = reader.update(from_observation(message).instruments, self._time(message.header))
        if is_new and not (self._images or self._has_external()):
            self._publish(reader.labels, reader.probabilities, reader.latest.step, message.header)

    def _on_frame(self, picture: Picture, header: Header) -> None:
        self._classified_s = self.now().steady_s
        work = partial(
            self._classifier.recognise, picture.pixels, self._decoder, self._time(header)
        )
        probabilities, found = self._worker.submit(work).result() if self._worker else work()
        self._publish(self._decoder.labels, probabilities, found, header)

    def _on_external(self, message: IntentProbabilities) -> None:
        try:
            if len(message.labels) != len(message.probabilities):
                raise InputError("there must be one for each label.")
            read = score_reader(tuple(message.labels), tuple(self._decoder.labels))
            scores = read(message.probabilities)
        except InputError as error:
            self._problem = f"External probabilities were dropped: {error}"
            return
        self._problem, self._external_s = "", self.now().steady_s
        decoded = self._decoder.update(scores, self._time(message.header))
        self._publish(self._decoder.labels, scores.probabilities, decoded, message.header)

    def _time(self, header: Header) -> float:
        return seconds(header.stamp) or self.now().stamp_s

    def _publish(self, labels: list[str], scores: Vector, found: Intention, header: Header) -> None:
        self._probabilities.publish(
            IntentProbabilities(header=header, labels=labels, probabilities=scores.tolist())
        )
        phase, fields = self._instruments.latest.phase, asdict(found)
        self._workflow.publish(
            Workflow(
                header=header,
                phase=phase.label,
                phase_confidence=phase.confidence,
                next_phase=phase.next_label,
                next_phase_confidence=phase.next_confidence,
                unexpected=fields.pop("unexpected"),
            )
        )
        verb, target = verb_and_target(found.label)
        self._primary.publish(PrimaryIntention(header=header, verb=verb, target=target, **fields))

    def _on_reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._decoder.reset()
        self._instruments.reset()
        if self._images:
            self._classifier.reset()
        response.success, response.message = True, "A new procedure has started."
        return response


def _take_only_idle_time() -> None:
    """For the calling thread. One that publishes could hold a DDS lock while it waits its turn."""
    with suppress(OSError):  # Some sandboxes have one scheduling policy.
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))


def main() -> None:
    """Run the node, behind every other in the claim to the processor."""
    os.nice(_NICENESS)  # Before any thread starts, so that perception loads first.
    # A classifier that is merely nice still delays the frames that it overlaps.
    with ThreadPoolExecutor(1, initializer=_take_only_idle_time) as worker:
        run(lambda: IntentNode(worker))


if __name__ == "__main__":
    main()
