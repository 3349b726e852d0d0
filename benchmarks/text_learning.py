"Small models learn from text batches: an LSTM on PTB, and embeddings and DistilBERT on SST-2."

import argparse
import math
import os
from collections import Counter
from itertools import islice
from pathlib import Path

import pandas as pd
import torch
from torch import nn
from torch.nn.functional import cross_entropy

from blocks import CategoryBlock, ColSplitter, DataBlock, TextBlock, TextDataBunch, read_table
from blocks.catalog.datasets import split_lines


def take_step(optimizer, loss):
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


def compute_unigram_perplexity(train, valid, vocab):
    "Return the perplexity and token count, using only the files and `vocab`."
    known = set(vocab)
    train, valid = (
        [word if word in known else "<unk>" for word in split_lines(file.read_text())]
        for file in (train, valid)
    )
    counts = Counter(train)
    loss = -sum(math.log(counts[word] / len(train)) for word in valid)
    return math.exp(loss / len(valid)), len(valid)


def train_lstm(directory, epochs=3, width=96):
    "The directory lacks the training file, so this trains on the test file."
    files = [directory / "ptb/ptb.test.txt", directory / "ptb/ptb.valid.txt"]
    text = TextBlock(split_lines, is_lm=True, seq_len=20)
    data = DataBlock(text, splitter=[[0], [1]]).databunch(files, bs=20, device="cpu")
    embed, rnn = nn.Embedding(data.c_in, width), nn.LSTM(width, width, batch_first=True)
    head, drop = nn.Linear(width, data.c_out), nn.Dropout(0.2)
    head.weight = embed.weight
    nn.init.normal_(embed.weight, std=0.1)
    model = nn.ModuleList([embed, rnn, head, drop])
    optimizer = torch.optim.Adam(model.parameters(), 5e-3, fused=True)

    def iter_losses(dl):
        state = None
        for x, y in dl:
            out, state = rnn(drop(embed(x)), state)
            state = tuple(part.detach() for part in state)
            logits = head(drop(out)).flatten(0, 1)
            yield cross_entropy(logits, y.flatten(), reduction="sum"), int((y >= 0).sum())

    for _ in range(epochs):
        for loss, count in iter_losses(data.train_dl):
            take_step(optimizer, loss / count)
    model.eval()
    with torch.no_grad():
        loss, count = map(sum, zip(*iter_losses(data.valid_dl), strict=True))
    unigram, expected = compute_unigram_perplexity(*files, data.vocab)
    assert count == expected, f"{count:,} tokens were scored, and the file has {expected:,}"
    print(f"PTB, {count:,} tokens, vocabulary of {data.c_out:,}: ", end="")
    print(f"LSTM perplexity {math.exp(loss / count):.0f}, unigram {unigram:.0f}")


def read_sst2(directory):
    names = ["text", "label"]
    splits = {"train": False, "dev": True}
    return pd.concat(
        read_table(directory / f"sst2/{split}.tsv", names=names).assign(is_valid=is_valid)
        for split, is_valid in splits.items()
    )


def train_embeddings(directory, epochs=4):
    data = TextDataBunch.from_df(read_sst2(directory), valid_col="is_valid", device="cpu")
    bag = nn.EmbeddingBag(data.c_in, 32, padding_idx=0)
    nn.init.normal_(bag.weight, std=0.01)
    model = nn.Sequential(bag, nn.Linear(32, data.c_out))
    optimizer = torch.optim.Adam(model.parameters(), 3e-3)
    for _ in range(epochs):
        for x, y in data.train_dl:
            take_step(optimizer, cross_entropy(model(x), y))
    is_correct = torch.cat([model(x).argmax(1) == y for x, y in data.valid_dl])
    print(f"SST-2, {len(is_correct)} sentences: bag of embeddings {is_correct.float().mean():.1%}")


def train_distilbert(directory, steps=3):
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    name = "distilbert/distilbert-base-uncased"
    tokenizer = AutoTokenizer.from_pretrained(name)
    data = DataBlock(
        blocks={"text": TextBlock(tokenizer), "labels": CategoryBlock},
        getters={"text": "text", "labels": "label"},
        splitter=ColSplitter(),
    ).databunch(read_sst2(directory), bs=8, device="cpu")
    for index, batch in data.valid_dl.with_index():
        texts = data.valid_dl.items["text"].iloc[index].tolist()
        expected_batch = tokenizer(texts, padding=True, truncation=True, return_tensors="pt")
        assert batch.keys() == {*expected_batch, "labels"} and all(
            expected_batch[k].equal(batch[k]) for k in expected_batch
        )
    model = AutoModelForSequenceClassification.from_pretrained(name, num_labels=data.c_out)
    optimizer = torch.optim.SGD(model.parameters(), 1e-3)
    for batch in islice(data.train_dl, steps):
        output = model(**batch)
        take_step(optimizer, output.loss)
        print(f"DistilBERT: loss {output.loss:.3f} on {list(batch['input_ids'].shape)}")
    print(data.show_results(batch, output.logits, max_n=3))


if __name__ == "__main__":
    checks = {"lstm": train_lstm, "embeddings": train_embeddings, "distilbert": train_distilbert}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=checks, default=list(checks))
    torch.set_num_threads(1)
    for name in parser.parse_args().only:
        torch.manual_seed(0)
        checks[name](Path(os.environ["BLOCKS_DATA"]))
