"""What the code for each kind of model is given."""

from dataclasses import dataclass

from kinesic.humanoid import FPS
from kinesic_server.pack import Pack
from kinesic_training.corpus import Corpus
from kinesic_training.loop import Run
from kinesic_training.packing import Tables
from kinesic_training.recipe import Recipe


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    corpus: Corpus
    tables: Tables
    run: Run
    start: Pack | None = None
    """The pack to fine-tune."""

    def learned_from(self, steps: int, frames: int | None = None) -> list[str]:
        """Sentences for the model card. Give `frames` if the model did not use all of the training takes."""
        minutes = (frames or sum(entry.frames for entry in self.corpus.entries if entry.split == "train")) / FPS / 60
        length = f"{minutes / 60:.1f} hours" if minutes >= 60 else f"{minutes:.1f} minutes"
        verb = f"The pack `{self.start.manifest.name}` was then fine-tuned" if self.start else "Trained"
        facts = [f"{verb} for {steps:,} steps on {length} of pairs."]
        if self.corpus.index.synthetic:
            facts.append(
                "The pairs are synthetic: a search laid the motion under speech that was not recorded with it."
            )
        return facts
