"""Embed sentences with a transformer, and compare them.

It needs `pip install onnx 'tokenizers>=1' huggingface_hub`.
"""

import argparse
from pathlib import Path

import numpy as np
from tokenizers import Padding, Tokenizer

import teal_xdsl as teal
import teal_xdsl.onnx

SENTENCES = ["The cat sat on the mat.", "A kitten rests on a rug.", "Sparse matrices store few entries."]

similarities = teal.compile("""
    E(s,d) = H(s,t,d) * mask(s,t)
    length(s) = sqrt(sum(d, E(s,d) ** 2))
    cosine(s,r) = E(s,d) * E(r,d) / (length(s) * length(r))
""")


def find(model, file):
    if Path(model).is_dir():
        return str(Path(model, file))
    from huggingface_hub import hf_hub_download

    return hf_hub_download(model, file)


def compare(name, sentences):
    tokenizer = Tokenizer.from_file(find(name, "tokenizer.json"))
    tokenizer.padding = Padding(pad_to_multiple_of=16)
    encoded = tokenizer.compile().encode_batch(sentences)
    ids, mask = np.array([each.ids for each in encoded]), np.array([each.attention_mask for each in encoded])
    model = teal_xdsl.onnx.load(find(name, "onnx/model.onnx"))
    return similarities(H=model(input_ids=ids, attention_mask=mask, token_type_ids=0 * ids), mask=mask)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", nargs="*", default=SENTENCES)
    parser.add_argument(
        "--model",
        default="Xenova/all-MiniLM-L6-v2",
        help="a Hugging Face repository, or a folder, with onnx/model.onnx and tokenizer.json",
    )
    options = parser.parse_args()
    for sentence, row in zip(options.sentences, compare(options.model, options.sentences), strict=True):
        print(" ".join(f"{each:5.2f}" for each in row), sentence)
