"""aspectmill's own parser and model, with no job around them."""

from race import race, timed

from beam_pipeline.process import travel_light
from model_server.choice import ModelChoice, load_miner

travel_light()
miner = load_miner(ModelChoice(ModelChoice.of().scheme, cores=1))
miner.parser.parse = timed("parser", miner.parser.parse)
miner.builder.build = timed("graphs", miner.builder.build)
miner._backend.run = timed("model", miner._backend.run)


def work(texts: list[str]) -> None:
    for i in range(0, len(texts), 300):
        miner.analyze(texts[i : i + 300])


race(work)
