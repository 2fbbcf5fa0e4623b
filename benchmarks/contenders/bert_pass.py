"""One float BERT-base pass per sentence, in batches of like length, and nothing else."""

import sys

import spacy
import torch
from race import race, timed
from transformers import AutoModel, AutoTokenizer

NAME, BATCH = "google-bert/bert-base-uncased", int(sys.argv[2])

splitter = spacy.blank("en")
splitter.add_pipe("sentencizer")
tokenizer, model = AutoTokenizer.from_pretrained(NAME), AutoModel.from_pretrained(NAME)


@torch.inference_mode()
def work(texts: list[str]) -> None:
    sentences = [sentence.text for doc in splitter.pipe(texts) for sentence in doc.sents]
    pieces = sorted(tokenizer(sentences, truncation=True).input_ids, key=len)
    for i in range(0, len(pieces), BATCH):
        batch = tokenizer.pad({"input_ids": pieces[i : i + BATCH]}, return_tensors="pt")
        timed("model", model)(**batch)


race(work)
