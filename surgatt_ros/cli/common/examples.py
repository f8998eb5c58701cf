"""The examples at the end of each command's `--help`."""

from argparse import ArgumentParser

EXAMPLES = """\
surgatt demo --view
surgatt demo surgery.mp4
surgatt sim --robot ur5e --scenario box_trainer --params assistant --out out/trainer
surgatt sim --video surgery.mp4 --duration 30 --out out/window
surgatt replay surgery.mp4 --view --out out/replay
surgatt track surgery.mp4 --out out/track
surgatt label surgery.mp4 --out data
surgatt label surgery.mp4 --marks marks.csv --out data
surgatt finetune data --out my_model
surgatt train detector data --from bundled --minutes 30 --out runs/detector
surgatt train tracker data --from runs/detector --out runs/model
surgatt train intent frames.csv --folds 3 --out runs/intent
surgatt train table CholecT50 --out runs/table
surgatt model import best.pt --attention-classes hook scissors --out runs/detector
surgatt model export --out onnx
surgatt eval attention data --model my_model --out out/eval
surgatt eval intent segments.csv probabilities --out out/intent
surgatt eval bag surgery_bag --out out/before
surgatt eval compare out/before out/after --out out/compared
surgatt study examples/study.yaml --out out/study
surgatt study participants.yaml --order --out out/order
surgatt grammar segments true_triplets --out segments.csv
surgatt grammar learn segments.csv --out my.pcfg
surgatt grammar fit my.pcfg segments.csv probabilities --out fitted.pcfg
surgatt grammar draw my.pcfg --out my.svg
surgatt grammar parse cholecystectomy VID02.csv --online --out labels.csv
surgatt data mine surgery.mp4 --out clips
surgatt data extract clips/clip_001.mp4 --video p01_a --patient p01 --out data
surgatt data render --out data
surgatt data heatmaps data --out maps
surgatt data cholecpi CholecT50 --out cholecpi
surgatt calibrate arm --holder kuka_lbr --out lab.yaml
surgatt calibrate board --out board.pdf
surgatt calibrate scope --holder kuka_lbr --image /camera/image_raw --out lab.yaml
surgatt calibrate trocar --holder kuka_lbr --out lab.yaml
surgatt robot new my_arm.urdf --tip tool0 --scope-length-m 0.42 --out my_arm.yaml
surgatt robot check my_arm.yaml
surgatt robot emulate kuka_lbr --scenario box_trainer --gamepad
surgatt robot rehearse kuka_lbr --params lab.yaml --mode manual
surgatt robot act press
surgatt doctor
surgatt doctor --live --holder kuka_lbr --image /camera/image_raw
""".splitlines()


class Parser(ArgumentParser):
    """Its subcommands' parsers are of this class too. An example is never wrapped, so it pastes."""

    def format_help(self) -> str:
        """The usual help, and then this command's examples."""
        words = self.prog.split()
        own = [line for line in EXAMPLES if line.split()[: len(words)] == words]
        shown = own if words[1:] else own[:1]
        heading = "example:" if len(shown) == 1 else "examples:"
        return super().format_help() + "\n  ".join([f"\n{heading}", *shown]) + "\n"
