"""SetFit ABSA with MiniLM-L6 and spaCy's small pipeline. It runs in an environment of its own.

Given only a folder and a spaCy pipeline's name, it trains on the folder's `rows.json`.
"""

import json
import sys
from pathlib import Path

from datasets import Dataset
from race import race, timed
from setfit import AbsaModel, AbsaTrainer, TrainingArguments

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"

folder, pipeline = Path(sys.argv[-2]), sys.argv[-1]
saved = folder / "aspect", folder / "polarity"
if len(sys.argv) == 3:
    model = AbsaModel.from_pretrained(ENCODER, ENCODER, spacy_model=pipeline)
    rows = Dataset.from_list(json.loads((folder / "rows.json").read_text()))
    settings = TrainingArguments(
        str(folder / "checkpoints"), max_steps=50, save_strategy="no", report_to="none"
    )
    AbsaTrainer(model, settings, train_dataset=rows).train()
    model.save_pretrained(*saved)
else:
    model = AbsaModel.from_pretrained(*map(str, saved), spacy_model=pipeline)
    splitter = type(model.aspect_extractor.nlp)()
    splitter.add_pipe("sentencizer")
    model.aspect_extractor = timed("parser", model.aspect_extractor)
    for name in ("aspect_model", "polarity_model"):
        getattr(model, name).predict = timed(name, getattr(model, name).predict)
    # It encodes its whole input once for each candidate, so sentences are quicker than reviews.
    race(lambda texts: model.predict([s.text for doc in splitter.pipe(texts) for s in doc.sents]))
