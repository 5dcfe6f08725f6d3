"""Build the lexicon from a pretrained sentence encoder: `python -m kinesic_training.word_vectors OUT.safetensors`."""

import argparse
from pathlib import Path

import numpy as np

from kinesic.arrays import Floats
from kinesic_server.speech.lexicon import VECTOR_SIZE, Lexicon

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"  # Apache-2.0

# The encoder's own list of whole words comes from books and an encyclopedia, and splits these into pieces.
_CONTRACTIONS = """
    i'm i've i'll i'd you're you've you'll you'd we're we've we'll we'd he's he'll he'd she's she'll she'd it's it'll
    they're they've they'll they'd that's there's here's what's who's where's how's let's don't doesn't didn't can't
    won't wouldn't couldn't shouldn't isn't aren't wasn't weren't haven't hasn't hadn't mustn't ain't y'all c'mon ma'am
"""
_SPOKEN = """
    yep yup nah naw nay dunno lemme gimme kinda sorta outta erm umm uhh hm mmm aha whoa woah ugh oops phew yay woohoo
    hooray hurray hurrah huzzah bravo congrats kudos howdy hiya heya ahoy greetings cheerio adieu ciao goodnight shoo
    scram begone hush meh pfft bah yuck eww alas behold yonder hither thee thine yourselves milord milady liege sire
    teeny teensy itty puny minuscule smidge tad ginormous humongous gargantuan colossal lousy dreadful splendid superb
    marvellous marvelous terrific beware nonsense rubbish clueless firstly secondly thirdly fourthly thrice
"""
_COMMON_WORDS = 100  # Contractions rank after this many words.
_BATCH = 512


def build_lexicon(encoder: str = ENCODER) -> Lexicon:
    """Encode each whole word of the encoder's vocabulary as a sentence of its own. It takes about a minute."""
    import torch
    from transformers import AutoModel, AutoTokenizer

    tokenizer, model = AutoTokenizer.from_pretrained(encoder), AutoModel.from_pretrained(encoder)
    vocabulary = tokenizer.get_vocab()
    # Past the single characters, the vocabulary is in order of frequency.
    whole = [w for w in sorted(vocabulary, key=vocabulary.__getitem__) if w.isascii() and w.isalpha() and len(w) > 1]
    listed = ["a", "i", *whole[:_COMMON_WORDS], *_CONTRACTIONS.split(), *whole[_COMMON_WORDS:], *_SPOKEN.split()]
    words = list(dict.fromkeys(listed))
    means = []
    with torch.inference_mode():
        for start in range(0, len(words), _BATCH):
            tokens = tokenizer(words[start : start + _BATCH], padding=True, return_tensors="pt")
            mask = tokens["attention_mask"][..., None]
            means.append(((model(**tokens).last_hidden_state * mask).sum(1) / mask.sum(1)).numpy())
    return reduce_vectors(words, np.concatenate(means))


def reduce_vectors(words: list[str], vectors: Floats) -> Lexicon:
    """Keep the principal directions of (words, size) vectors, listed commonest first, in 8 bits."""
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    # Most rare words are names. Unweighted, they would take the directions that everyday words need.
    weights = 1 / (np.arange(len(words)) + 500)
    centred = unit - np.average(unit, axis=0, weights=weights)
    variances, directions = np.linalg.eigh((centred.T * weights) @ centred)
    # Half whitened, so that the first few directions do not decide every likeness.
    reduced = centred @ (directions[:, -VECTOR_SIZE:] / variances[-VECTOR_SIZE:] ** 0.25)[:, ::-1]
    return Lexicon(words, np.rint(127 * reduced / np.abs(reduced).max(axis=1, keepdims=True)).astype(np.int8))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    build_lexicon().save(parser.parse_args().out)
