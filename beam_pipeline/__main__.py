from beam_pipeline.cli import main

main(prog_name="aspectmill")
