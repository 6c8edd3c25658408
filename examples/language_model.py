"""Tunes all 82 million weights of DistilGPT2 so that it continues a sentence cheerfully.

The reward is computed from the generated text, so it has no gradient.

pip install transformers
python -m examples.language_model
"""

import random
import re
from itertools import product

import torch
from torch import nn
from transformers import AutoModelForCausalLM, AutoTokenizer

import neuroevo

MODEL = "distilbert/distilgpt2"
NEW_TOKENS, PROMPTS_IN_A_BATCH = 5, 12

CHEERFUL = """
amazing awesome beautiful best better brilliant delicious enjoy enjoyed excellent excited exciting
fantastic fun glad good great happy love loved lovely nice perfect success successful wonderful
"""
SUBJECTS = """
movie hotel concert meal trip book game lecture weather party museum garden meeting flight school
city show album festival beach restaurant wedding market course house team park holiday weekend
service story music coffee journey project room bus interview village film
"""
OPENINGS = ("The {} was", "I think the {} is", "Our {} turned out", "They said the {} had")
NEW_OPENINGS = ("My {} is", "Last year the {} was", "This {} has", "We thought the {} would")

Prompts = dict[str, torch.Tensor]

tokenizer = AutoTokenizer.from_pretrained(MODEL, padding_side="left")
tokenizer.pad_token = tokenizer.eos_token


def continuations(model: nn.Module, prompts: Prompts) -> list[str]:
    tokens = model.generate(
        **prompts, max_new_tokens=NEW_TOKENS, do_sample=False, pad_token_id=tokenizer.eos_token_id
    )
    return tokenizer.batch_decode(tokens[:, prompts["input_ids"].shape[1] :])


def rewards(texts: list[str]) -> torch.Tensor:
    """For each text, 1 if it has a cheerful word and repeats no word, or else 0."""
    words = [re.findall(r"[a-z']+", text.lower()) for text in texts]
    cheerful = set(CHEERFUL.split())
    return torch.tensor([bool(cheerful & set(w)) and len(set(w)) == len(w) for w in words]).float()


def mean_reward(model: nn.Module, prompts: Prompts) -> float:
    return rewards(continuations(model, prompts)).mean().item()


def batches(subjects: list[str], openings: tuple[str, ...], size: int) -> list[Prompts]:
    texts = [opening.format(subject) for subject, opening in product(subjects, openings)]
    random.Random(0).shuffle(texts)
    groups = [texts[first : first + size] for first in range(0, len(texts), size)]
    return [dict(tokenizer(group, padding=True, return_tensors="pt")) for group in groups]


def show(title: str, model: nn.Module, prompts: Prompts) -> None:
    """The mean reward, its standard error, and a few of the texts."""
    texts = continuations(model, prompts)
    earned = rewards(texts)
    error = earned.std() / len(texts) ** 0.5
    print(f"{title}: {earned.mean():.2f} ± {error:.2f} over {len(texts)} prompts")
    openings = tokenizer.batch_decode(prompts["input_ids"][:5], skip_special_tokens=True)
    for opening, text in zip(openings, texts, strict=False):
        print(f"    {opening + text!r}")


def main(**options) -> None:
    model = AutoModelForCausalLM.from_pretrained(MODEL, use_kernels=False).eval()
    subjects = SUBJECTS.split()
    train, validation, test = subjects[:18], subjects[18:24], subjects[24:]
    run = neuroevo.maximize(
        mean_reward,
        model,
        data=batches(train, OPENINGS, PROMPTS_IN_A_BATCH),
        validation=batches(validation, OPENINGS, 100),
        generations=10,
        set={"algorithm.population": 32},
        **options,
    )
    tuned = run.best.solution
    for title, openings in (("new subjects", OPENINGS), ("new openings too", NEW_OPENINGS)):
        (prompts,) = batches(test, openings, 100)
        show(f"Before, on {title}", model, prompts)
        show(f"After, on {title}", tuned, prompts)


if __name__ == "__main__":
    main()
