import sys

from beam_pipeline.cli import main
from beam_pipeline.process import travel_light


def start() -> None:
    if sys.argv[1:2] != ["train"]:
        travel_light()
    main(prog_name="aspectmill")


if __name__ == "__main__":
    start()
